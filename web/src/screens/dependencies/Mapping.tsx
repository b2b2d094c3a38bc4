import { ArrowRight } from "lucide-react";
import { Fragment, type ReactNode, useId } from "react";

import { useTexts } from "../../i18n";
import { Input } from "../../ui";
import type { Dataset } from "../lineage/graph/types";
import { texts } from "./texts";

interface MappingProps {
  old: Dataset;
  /** Missing for a file that the project does not read yet. */
  next?: Dataset;
  /** The new name of each old column. */
  names: Map<string, string>;
  onChange: (names: Map<string, string>) => void;
}

export function Mapping({ old, next, names, onChange }: MappingProps): ReactNode {
  const t = useTexts(texts);
  const offers = useId();
  const hasNamesake = (column: string): boolean =>
    !next || next.columns.some(({ name }) => name.toLowerCase() === column.toLowerCase());
  return (
    <div role="group" aria-label={t.mapping}>
      <h3>{t.mapping}</h3>
      <p className="muted small">{t.mappingHint}</p>
      <div className="dependencies-mapping">
        {old.columns.map(({ name, type }) => (
          <Fragment key={name}>
            <span className="truncate" title={`${name} ${type}`}>
              {name}
            </span>
            <ArrowRight size={14} className="muted" />
            <Input
              aria-label={t.newNameOf(name)}
              list={offers}
              autoComplete="off"
              placeholder={hasNamesake(name) ? name : t.noCounterpart}
              value={names.get(name) ?? ""}
              onChange={(event) => onChange(new Map(names).set(name, event.target.value))}
            />
          </Fragment>
        ))}
      </div>
      <datalist id={offers}>
        {next?.columns.map(({ name, type }) => (
          <option key={name} value={name} label={type} />
        ))}
      </datalist>
    </div>
  );
}
