import "./DatasetCard.css";

import { type Node, type NodeProps, useStore } from "@xyflow/react";
import { createContext, memo, type ReactNode, useContext } from "react";

import { useTexts } from "../../../i18n";
import { classes } from "../../../ui";
import { tagsOf, titleOf } from "../graph/graph";
import type { Spot } from "../graph/types";
import { KindIcon, toneOf } from "../kinds";
import { texts } from "../texts";
import type { CardShape } from "./cards";

/** Below it, no text can be read. */
const LEGIBLE_ZOOM = 0.4;

export type CardNode = Node<{
  shape: CardShape;
  isRoot: boolean;
  isInCrowd: boolean;
  /** Its columns on the path, if it is on the path. */
  lit?: Set<string>;
  /** The selection, if it is in this dataset. */
  selected?: Spot;
}>;

export const SelectContext = createContext<(spot: Spot) => void>(() => undefined);

function Tags({ tags }: { tags: string[] }): ReactNode {
  return tags.length > 0 && <span className="lineage-tag truncate">{tags.map((tag) => `#${tag}`).join(" ")}</span>;
}

export const DatasetCard = memo(function DatasetCard({ id, data }: NodeProps<CardNode>): ReactNode {
  const { shape, isRoot, isInCrowd, lit, selected } = data;
  const { dataset, rows, further } = shape;
  const t = useTexts(texts);
  const select = useContext(SelectContext);
  const isFar = useStore(({ transform }) => isInCrowd && transform[2] < LEGIBLE_ZOOM);
  const marks = classes(toneOf(dataset), lit && "is-lit", selected && "is-selected", isRoot && "is-root");
  const whole = {
    type: "button",
    title: id,
    "aria-label": id,
    "aria-current": isRoot || undefined,
    "aria-pressed": selected?.column === null,
    onClick: () => select({ node: id, column: null }),
  } as const;
  if (isFar) return <button className={`lineage-box ${marks}`} tabIndex={-1} {...whole} />;
  return (
    <div className={classes("lineage-card", marks, dataset.problem !== null && "is-broken")}>
      <button className="lineage-card-header" {...whole}>
        <KindIcon of={dataset} />
        <span className="grow">
          <span className="lineage-card-title truncate">{titleOf(dataset)}</span>
          <span className="lineage-card-kind">
            <span className="truncate">{dataset.problem ? t.broken : (dataset.exposure?.type ?? t[dataset.kind])}</span>
            <Tags tags={tagsOf(dataset)} />
          </span>
        </span>
      </button>
      {rows.length > 0 && (
        <div className="lineage-card-rows">
          {rows.map(({ name, type, tags }) => (
            <button
              key={name}
              type="button"
              className={classes("lineage-card-row", lit?.has(name) && "is-lit")}
              title={`${name} ${type}`}
              aria-label={`${id}.${name}`}
              aria-pressed={selected?.column === name}
              onClick={() => select({ node: id, column: name })}
            >
              <span className="lineage-card-column truncate">{name}</span>
              <Tags tags={tags} />
              <span className="lineage-card-type truncate">{type.replace(/[( ].*/, "").toLowerCase()}</span>
            </button>
          ))}
          {further > 0 && (
            <button type="button" className="lineage-card-row muted" onClick={whole.onClick}>
              {t.more(further)}
            </button>
          )}
        </div>
      )}
    </div>
  );
});
