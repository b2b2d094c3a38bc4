import "./Drawing.css";

import type { NodeChange, XYPosition } from "@xyflow/react";
import { type ReactNode, useMemo, useState } from "react";

import { useTexts } from "../../../i18n";
import { classes } from "../../../ui";
import { Canvas } from "../../../ui/canvas/Canvas";
import type { Part } from "../graph/part";
import type { Spot } from "../graph/types";
import { texts } from "../texts";
import type { CardShape } from "./cards";
import { type CardNode, DatasetCard, SelectContext } from "./DatasetCard";
import type { Layout } from "./layout";
import { Links } from "./Links";
import { Reveal } from "./Reveal";
import { CARD_WIDTH, CROWD } from "./sizes";

const NODE_TYPES = { dataset: DatasetCard };
/** The zoom buttons stand at the left. */
const FIT = { padding: { x: "16px", y: "20px", left: "54px" }, maxZoom: 1 } as const;
/** The canvas of movable nodes is low, so for these a minimap would hide more than it shows. */
const FEW = 20;

interface DrawingProps {
  part: Part;
  cards: Map<string, CardShape>;
  layout: Layout;
  /** The path through the selection, which is its root. */
  lit: Part | null;
  onSelect: (spot: Spot | null) => void;
  movable: boolean;
}

function nodesOf(part: Part, cards: Map<string, CardShape>, layout: Layout): CardNode[] {
  return [...cards].map(([id, shape], place) => {
    const size = { width: CARD_WIDTH, height: shape.height };
    return {
      id,
      type: "dataset",
      position: layout.positions.get(id) ?? { x: 0, y: 0 },
      data: { shape, isRoot: id === part.root?.node, isInCrowd: cards.size > CROWD },
      ...size,
      measured: size,
      // React Flow renders a node whose handles it does not know even out of sight, and fits the view after that.
      handles: place === 0 ? undefined : [],
    };
  });
}

export function Drawing({ part, cards, layout, lit, onSelect, movable }: DrawingProps): ReactNode {
  const t = useTexts(texts);
  const [moved, setMoved] = useState(new Map<string, XYPosition>());
  const geometry = useMemo(() => ({ cards, layout, moved }), [cards, layout, moved]);

  // Each step keeps the nodes that it does not change, so that those are not rendered again.
  const plain = useMemo(() => nodesOf(part, cards, layout), [part, cards, layout]);
  const marked = useMemo(
    () =>
      plain.map((node) => {
        const [columns, selected] = [lit?.columns.get(node.id), lit?.root?.node === node.id ? lit.root : undefined];
        return columns ? { ...node, data: { ...node.data, lit: columns, selected } } : node;
      }),
    [plain, lit],
  );
  const nodes = useMemo(
    () =>
      marked.map((node) => {
        const position = moved.get(node.id);
        return position ? { ...node, position } : node;
      }),
    [marked, moved],
  );

  function onNodesChange(changes: NodeChange<CardNode>[]): void {
    const moves = changes.flatMap((change) =>
      change.type === "position" && change.position ? [[change.id, change.position] as const] : [],
    );
    if (moves.length > 0) setMoved((before) => new Map([...before, ...moves]));
  }

  const selected = nodes.find(({ data }) => data.selected);
  const isCrowd = cards.size > CROWD;
  return (
    <div className={classes("lineage-drawing", selected && "lineage-has-path", isCrowd && "lineage-crowd")}>
      <SelectContext value={onSelect}>
        <Canvas<CardNode>
          label={t.graph}
          nodes={nodes}
          nodeTypes={NODE_TYPES}
          onNodesChange={onNodesChange}
          onPaneClick={() => onSelect(null)}
          nodesDraggable={movable}
          nodesFocusable={false}
          elementsSelectable={false}
          paneClickDistance={4}
          nodeClickDistance={4}
          nodeDragThreshold={4}
          zoomOnDoubleClick={false}
          onlyRenderVisibleElements={isCrowd}
          fitViewOptions={FIT}
          minZoom={0.02}
          minimap={movable && cards.size <= FEW ? false : undefined}
        >
          <Links links={part.links} lit={selected && lit?.links} geometry={geometry} />
          {selected && (
            <Reveal
              id={selected.id}
              box={{ ...selected.position, width: CARD_WIDTH, height: selected.data.shape.height }}
            />
          )}
        </Canvas>
      </SelectContext>
    </div>
  );
}
