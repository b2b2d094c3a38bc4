import { ViewportPortal, type XYPosition } from "@xyflow/react";
import { memo, type ReactNode } from "react";

import { classes } from "../../../ui";
import type { Link } from "../graph/part";
import type { Spot } from "../graph/types";
import { anchorOf, type CardShape } from "./cards";
import { type Layout, pairOf } from "./layout";
import { CARD_WIDTH } from "./sizes";

export interface Geometry {
  cards: Map<string, CardShape>;
  layout: Layout;
  /** Where the user has put nodes. */
  moved: Map<string, XYPosition>;
}

function curve(from: XYPosition, to: XYPosition): string {
  const reach = to.x > from.x ? (to.x - from.x) / 2 : 90;
  return `C${from.x + reach} ${from.y} ${to.x - reach} ${to.y} ${to.x} ${to.y}`;
}

function outline(link: Link, { cards, layout, moved }: Geometry): string | null {
  const end = ({ node, column }: Spot, across: number): XYPosition | undefined => {
    const [card, corner] = [cards.get(node), moved.get(node) ?? layout.positions.get(node)];
    return card && corner && { x: corner.x + across, y: corner.y + anchorOf(card, column) };
  };
  const [start, finish] = [end(link.source, CARD_WIDTH), end(link.target, -1)];
  if (!start || !finish) return null;
  const isAsLaidOut = !moved.has(link.source.node) && !moved.has(link.target.node);
  let [path, last] = [`M${start.x} ${start.y}`, start];
  for (const entry of (isAsLaidOut && layout.passages.get(pairOf(link))) || []) {
    path += `${curve(last, entry)}h${CARD_WIDTH}`;
    last = { x: entry.x + CARD_WIDTH, y: entry.y };
  }
  return `${path}${curve(last, finish)}m-5 -3.5l5 3.5l-5 3.5`;
}

const Lines = memo(function Lines({ links, geometry }: { links: Link[]; geometry: Geometry }): ReactNode {
  return links.map((link) => {
    const path = outline(link, geometry);
    return path && <path key={link.key} d={path} className={classes(!link.carriesValues && "lineage-steers")} />;
  });
});

/** Plain paths: React Flow's edges each watch its store and need measured handles, which thousands cannot afford. */
export function Links({ links, lit, geometry }: { links: Link[]; lit?: Link[]; geometry: Geometry }): ReactNode {
  return (
    <ViewportPortal>
      <svg className="lineage-links" aria-hidden>
        <g className="lineage-links-all">
          <Lines links={links} geometry={geometry} />
        </g>
        <g className="lineage-links-lit">{lit && <Lines links={lit} geometry={geometry} />}</g>
      </svg>
    </ViewportPortal>
  );
}
