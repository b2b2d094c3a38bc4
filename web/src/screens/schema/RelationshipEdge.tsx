import { BaseEdge, type Edge, type EdgeProps } from "@xyflow/react";
import type { ReactNode } from "react";

import { useTexts } from "../../i18n";
import { commonTexts } from "../../ui";
import { type Line, STROKES } from "./geometry";
import { type Origin, ORIGINS } from "./model";
import { texts } from "./texts";

export type RelationshipEdgeType = Edge<{ line: Line; isLit: boolean }, "relationship">;

export function RelationshipEdge({ data }: EdgeProps<RelationshipEdgeType>): ReactNode {
  if (!data) return null;
  const { colour, dashes } = STROKES[data.line.relationship.origin];
  const style = { stroke: `var(${colour})`, strokeDasharray: dashes, strokeWidth: data.isLit ? 2.5 : 1.5 };
  return (
    <>
      <BaseEdge path={data.line.curve} style={style} />
      <path d={data.line.arrow} fill={`var(${colour})`} />
    </>
  );
}

export function OriginLabel({ origin }: { origin: Origin }): ReactNode {
  const t = useTexts(texts);
  const { colour, dashes } = STROKES[origin];
  return (
    <span className="schema-origin">
      <svg width={22} height={4} aria-hidden>
        <path d="M0 2h22" stroke={`var(${colour})`} strokeWidth={2} strokeDasharray={dashes} />
      </svg>
      {t[origin]}
    </span>
  );
}

export function OriginLegend(): ReactNode {
  return (
    <ul className="status-legend" aria-label={useTexts(commonTexts).legend}>
      {ORIGINS.map((origin) => (
        <li key={origin}>
          <OriginLabel origin={origin} />
        </li>
      ))}
    </ul>
  );
}
