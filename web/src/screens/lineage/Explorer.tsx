import "./Explorer.css";

import { SearchX } from "lucide-react";
import { type ReactNode, useCallback, useMemo } from "react";

import { useTexts } from "../../i18n";
import { Button, Card, Empty } from "../../ui";
import { Details } from "./details/Details";
import { hasRoomForColumns, shapeCards } from "./drawing/cards";
import { Drawing } from "./drawing/Drawing";
import { layOutInLayers } from "./drawing/layout";
import { findSpot, type Graph, nameOf } from "./graph/graph";
import { type Part, pathThrough } from "./graph/part";
import type { Spot } from "./graph/types";
import { Summary } from "./Summary";
import { texts } from "./texts";
import { rootedAt, type View } from "./view";

interface ExplorerProps {
  /** Lineage starts with its root selected. Dependencies lets nodes be moved. */
  screen: "lineage" | "dependencies";
  graph: Graph;
  view: View;
  part: Part;
}

/** The drawing of a part, with the details of what is selected in it. */
export function Explorer({ screen, graph, view, part }: ExplorerProps): ReactNode {
  const { state, update } = view;
  const { node, pick, details, steering } = state;
  const lit = useMemo(() => {
    const spot = node ? findSpot(graph, node, pick) : screen === "lineage" && details && part.root;
    return spot ? pathThrough(graph, spot, "both", { valuesOnly: spot.column !== null && !steering }) : null;
  }, [graph, part, screen, node, pick, details, steering]);

  const withColumns = state.columns && hasRoomForColumns(part);
  // Without rows the selection changes no card, and a crowd is not laid out again at each click.
  const litRows = withColumns ? lit : null;
  const cards = useMemo(() => shapeCards(part, withColumns, litRows), [part, withColumns, litRows]);
  const layout = useMemo(
    () => layOutInLayers(new Map([...cards].map(([id, { height }]) => [id, height])), part.links),
    [cards, part],
  );

  const select = useCallback(
    (spot: Spot | null) =>
      update(
        { node: spot?.node ?? "", pick: spot?.column ?? "", details: spot !== null || !part.root },
        { replace: true },
      ),
    [update, part],
  );

  return (
    <Card
      fill
      flush
      className="lineage-explorer"
      footer={<Summary part={part} depth={part.depth ?? layout.depth} onSelect={select} />}
    >
      <div className="lineage-panes">
        <Drawing
          // Another part starts with a fitted view, and with no node moved.
          key={JSON.stringify([part.root, state.direction, state.depth, withColumns])}
          part={part}
          cards={cards}
          layout={layout}
          lit={lit}
          onSelect={select}
          movable={screen === "dependencies"}
        />
        {lit?.root && (
          <Details screen={screen} graph={graph} view={view} spot={lit.root} path={lit} onSelect={select} />
        )}
      </div>
    </Card>
  );
}

export function UnknownRoot({ view: { state, update } }: { view: View }): ReactNode {
  const t = useTexts(texts);
  return (
    <Empty
      icon={SearchX}
      title={t.unknownRoot(nameOf({ node: state.root, column: state.column || null }))}
      hint={t.unknownRootHint}
      action={<Button onClick={() => update(rootedAt(null))}>{t.startOver}</Button>}
    />
  );
}
