import { Search } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useId, useState } from "react";

import { useTexts } from "../../i18n";
import { Input } from "../../ui";
import type { Place, SchemaTable } from "./model";
import { KIND_ICONS } from "./TableNode";
import { texts } from "./texts";

const MOST_MATCHES = 10;

function nameOf({ table, field }: Place): string {
  return field ? `${table.label}.${field.name}` : table.label;
}

/** Tables come before fields, and the shorter of two names first. */
function matchesOf(tables: readonly SchemaTable[], typed: string): Place[] {
  const wanted = typed.trim().toLowerCase();
  if (wanted === "") return [];
  const has = (name: string): boolean => name.toLowerCase().includes(wanted);
  const byLength = (one: Place, other: Place): number => nameOf(one).length - nameOf(other).length;
  const whole = tables.filter(({ label }) => has(label)).map((table) => ({ table }));
  const fields = tables
    .flatMap((table) => table.columns.map((field) => ({ table, field })))
    .filter((place) => has(wanted.includes(".") ? nameOf(place) : place.field.name));
  return [...whole.sort(byLength), ...fields.sort(byLength)].slice(0, MOST_MATCHES);
}

export function Finder({ tables, onFind }: { tables: SchemaTable[]; onFind: (place: Place) => void }): ReactNode {
  const t = useTexts(texts);
  const id = useId();
  const [typed, setTyped] = useState("");
  const [active, setActive] = useState(0);
  const matches = matchesOf(tables, typed);
  const isOpen = typed.trim() !== "";

  function type(text: string): void {
    setTyped(text);
    setActive(0);
  }

  function choose(place: Place | undefined): void {
    if (!place) return;
    type("");
    onFind(place);
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === "Enter") choose(matches[active]);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || matches.length === 0) return;
    event.preventDefault();
    setActive((active + step + matches.length) % matches.length);
  }

  return (
    <div className="search-box schema-finder">
      <Search size={15} />
      <Input
        type="search"
        role="combobox"
        aria-label={t.find}
        aria-expanded={isOpen}
        aria-controls={id}
        aria-activedescendant={matches[active] && `${id}-${active}`}
        placeholder={t.find}
        autoComplete="off"
        value={typed}
        onChange={(event) => type(event.target.value)}
        onKeyDown={onKeyDown}
      />
      <div className="schema-matches" hidden={!isOpen} onMouseDown={(event) => event.preventDefault()}>
        <div id={id} role="listbox" aria-label={t.matches}>
          {matches.map((place, number) => {
            const Icon = KIND_ICONS[place.table.kind];
            return (
              <div
                key={number}
                id={`${id}-${number}`}
                role="option"
                aria-selected={number === active}
                onClick={() => choose(place)}
              >
                <span className="grow truncate">{nameOf(place)}</span>
                {place.field ? <span className="schema-type truncate">{place.field.type}</span> : <Icon size={14} />}
              </div>
            );
          })}
        </div>
        {matches.length === 0 && <p role="status">{t.noMatches}</p>}
      </div>
    </div>
  );
}
