import "./Drawing.css";

import { type Edge, type EdgeChange, MarkerType, type NodeChange } from "@xyflow/react";
import { type ReactNode, useState } from "react";

import { Canvas } from "../../../ui/canvas";
import { type BlockNode, NODE_TYPES, type RegionNode } from "./nodes";
import { type Block, BLOCK_SIZE, type Region, type Wire } from "./shapes";

const FIT = { padding: 0.05, maxZoom: 1.1 };
const MOST_BLOCKS_WITHOUT_MINIMAP = 20;

/** An empty id chooses none. */
export interface Selection {
  block: string;
  wire: string;
}

const NOTHING: Selection = { block: "", wire: "" };

interface DrawingProps {
  label: string;
  blocks: Block[];
  wires: Wire[];
  regions?: Region[];
  selected: Selection;
  onSelect: (selection: Selection) => void;
  /** Whether its wires can be chosen too. */
  hasWireDetails?: boolean;
}

export function Drawing({
  label,
  blocks,
  wires,
  regions = [],
  selected,
  onSelect,
  hasWireDetails,
}: DrawingProps): ReactNode {
  // React Flow measures a node anew unless it comes with its measures, and meanwhile drops its edges.
  const [isMeasured, setMeasured] = useState(false);
  const sized = (size: typeof BLOCK_SIZE): Partial<BlockNode> => ({ ...size, measured: isMeasured ? size : undefined });
  // Users' ids cannot be told from those of regions, so each kind gets a prefix. With other ports, a block is a new node.
  const nodeIds = new Map(
    blocks.map(({ id, inputs, outputs }) => [
      id,
      `block ${id} ${[inputs, outputs].map((ports) => ports.map((port) => port.id)).join(" ")}`,
    ]),
  );

  const nodes: (BlockNode | RegionNode)[] = [
    ...regions.map((region): RegionNode => ({
      ...sized({ width: region.bounds.width, height: region.bounds.height }),
      id: `region ${region.title}`,
      type: "region",
      position: { x: region.bounds.x, y: region.bounds.y },
      data: { region },
      selectable: false,
      focusable: false,
      zIndex: -1,
    })),
    ...blocks.map((block): BlockNode => ({
      ...sized(BLOCK_SIZE),
      id: nodeIds.get(block.id) ?? "",
      type: "block",
      position: block.position,
      data: { block },
      selected: block.id === selected.block,
      ariaLabel: block.title,
    })),
  ];
  const edges = wires.map((wire): Edge => {
    const isSelected = wire.id === selected.wire;
    const color = isSelected ? "var(--accent)" : wire.isError ? "var(--danger)" : "var(--edge)";
    return {
      id: wire.id,
      source: nodeIds.get(wire.from) ?? "",
      sourceHandle: wire.fromPort,
      target: nodeIds.get(wire.to) ?? "",
      targetHandle: wire.toPort,
      label: wire.label,
      labelBgPadding: [4, 2],
      labelBgBorderRadius: 4,
      ariaLabel: wire.name,
      className: wire.isError ? "drawing-error" : undefined,
      markerEnd: { type: MarkerType.ArrowClosed, width: 14, height: 14, color },
      selected: isSelected,
      selectable: hasWireDetails ?? false,
    };
  });

  function onNodesChange(changes: NodeChange<BlockNode | RegionNode>[]): void {
    for (const change of changes) {
      if (change.type === "dimensions") setMeasured(true);
      if (change.type !== "select" || !change.selected) continue;
      onSelect({ ...NOTHING, block: blocks.find(({ id }) => nodeIds.get(id) === change.id)?.id ?? "" });
    }
  }

  function onEdgesChange(changes: EdgeChange[]): void {
    for (const change of changes) {
      if (change.type === "select" && change.selected) onSelect({ ...NOTHING, wire: change.id });
    }
  }

  return (
    <Canvas
      label={label}
      className="drawing"
      nodes={nodes}
      edges={edges}
      nodeTypes={NODE_TYPES}
      fitViewOptions={FIT}
      minimap={blocks.length > MOST_BLOCKS_WITHOUT_MINIMAP ? undefined : false}
      nodesDraggable={false}
      edgesFocusable={hasWireDetails ?? false}
      selectionKeyCode={null}
      multiSelectionKeyCode={null}
      onNodesChange={onNodesChange}
      onEdgesChange={onEdgesChange}
      onPaneClick={() => onSelect(NOTHING)}
      onKeyDown={(event) => event.key === "Escape" && onSelect(NOTHING)}
    />
  );
}
