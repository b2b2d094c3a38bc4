import { type ReactNode, useState } from "react";

import { useTexts } from "../../../i18n";
import { Facts, Input } from "../../../ui";
import type { Dataset, Spot } from "../graph/types";
import { texts } from "../texts";

const COLUMNS_WITHOUT_FILTER = 15;

function Address({ url }: { url: string }): ReactNode {
  if (!/^https?:\/\//i.test(url)) return url;
  return (
    <a href={url} target="_blank" rel="noreferrer">
      {url}
    </a>
  );
}

/** What the project says of a dataset, and its columns to pick from. */
export function DatasetFacts({ dataset, onSelect }: { dataset: Dataset; onSelect: (spot: Spot) => void }): ReactNode {
  const t = useTexts(texts);
  const [filter, setFilter] = useState("");
  const { id, exposure, paths, columns } = dataset;
  const facts: [string, ReactNode][] = [
    [t.type, exposure?.type],
    [t.owner, exposure?.owner],
    [t.address, exposure?.url && <Address url={exposure.url} />],
    [t.files, paths.filter((path) => path !== id).join(", ")],
  ];
  const known = facts.filter(([, value]) => value);
  const shown = columns.filter(({ name }) => name.toLowerCase().includes(filter.toLowerCase()));
  return (
    <>
      {exposure?.description && <p>{exposure.description}</p>}
      {known.length > 0 && <Facts items={known} />}
      {!exposure && <h3>{t.columns}</h3>}
      {!exposure && <p className="muted small">{columns.length > 0 ? t.pickHint : t.noColumns}</p>}
      {columns.length > COLUMNS_WITHOUT_FILTER && (
        <Input
          type="search"
          aria-label={t.filterColumns}
          placeholder={t.filterColumns}
          value={filter}
          onChange={(event) => setFilter(event.target.value)}
        />
      )}
      <div className="lineage-columns">
        {shown.map(({ name, type, tags }) => (
          <button key={name} type="button" onClick={() => onSelect({ node: id, column: name })}>
            <span>{name}</span>
            {tags.map((tag) => (
              <span key={tag} className="lineage-tag">
                #{tag}
              </span>
            ))}
            <span className="grow muted truncate">{type.toLowerCase()}</span>
          </button>
        ))}
      </div>
    </>
  );
}
