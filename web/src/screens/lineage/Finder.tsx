import "./Finder.css";

import { Search } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useId, useMemo, useState } from "react";

import { useTexts } from "../../i18n";
import { Input } from "../../ui";
import type { Graph } from "./graph/graph";
import { search } from "./graph/search";
import type { Spot } from "./graph/types";
import { KindIcon } from "./kinds";
import { texts } from "./texts";

const MOST_OFFERED = 40;

interface FinderProps {
  graph: Graph;
  /** The name of the root, which the field shows until something is typed. */
  current: string;
  onChoose: (spot: Spot) => void;
}

export function Finder({ graph, current, onChoose }: FinderProps): ReactNode {
  const t = useTexts(texts);
  const id = useId();
  const [typed, setTyped] = useState<string | null>(null);
  const [active, setActive] = useState(0);
  const matches = useMemo(() => (typed === null ? [] : search(graph, typed)), [graph, typed]);
  const offered = matches.slice(0, MOST_OFFERED);
  const isOpen = typed !== null;

  function type(text: string | null): void {
    setTyped(text);
    setActive(0);
  }

  function choose(spot: Spot): void {
    type(null);
    onChoose(spot);
  }

  function onKeyDown(event: KeyboardEvent): void {
    const step = { ArrowDown: 1, ArrowUp: offered.length - 1 }[event.key];
    if (event.key === "Escape") type(null);
    if (event.key === "Enter" && offered[active]) choose(offered[active].spot);
    if (step === undefined) return;
    event.preventDefault();
    if (!isOpen) return type("");
    const next = (active + step) % Math.max(offered.length, 1);
    setActive(next);
    document.getElementById(`${id}-${next}`)?.scrollIntoView({ block: "nearest" });
  }

  return (
    <div className="search-box lineage-finder">
      <Search size={15} />
      <Input
        role="combobox"
        autoComplete="off"
        aria-label={t.find}
        aria-autocomplete="list"
        aria-expanded={isOpen}
        aria-controls={id}
        aria-activedescendant={offered[active] && `${id}-${active}`}
        placeholder={t.find}
        value={typed ?? current}
        onChange={(event) => type(event.target.value)}
        onClick={() => isOpen || type("")}
        onFocus={(event) => event.target.select()}
        onBlur={() => type(null)}
        onKeyDown={onKeyDown}
      />
      {isOpen && (
        // The field keeps the focus, or it would close the list before the click.
        <div className="lineage-offers" tabIndex={-1} onMouseDown={(event) => event.preventDefault()}>
          <div id={id} role="listbox" aria-label={t.matches}>
            {offered.map(({ spot, dataset, column }, place) => (
              <div
                key={place}
                id={`${id}-${place}`}
                role="option"
                aria-selected={place === active}
                onClick={() => choose(spot)}
              >
                <KindIcon of={dataset} small />
                <span className="grow truncate">
                  {column && <span className="muted">{dataset.id}.</span>}
                  {column?.name ?? dataset.id}
                </span>
                <span className="muted small">{column ? t.column : t[dataset.kind]}</span>
              </div>
            ))}
          </div>
          {matches.length === 0 && <p role="status">{t.noMatches}</p>}
          {matches.length > offered.length && <p>{t.more(matches.length - offered.length)}</p>}
        </div>
      )}
    </div>
  );
}
