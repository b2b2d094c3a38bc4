import { type Connection, ConnectionMode, type EdgeChange, type NodeChange, type XYPosition } from "@xyflow/react";
import { type MouseEvent, type ReactNode, useMemo } from "react";

import { useMedia } from "../../browser/media";
import { useTexts } from "../../i18n";
import { classes } from "../../ui";
import { Canvas } from "../../ui/canvas";
import { linesOf, sizeOf } from "./geometry";
import { type Pair, type Place, placeOf, relationshipText, touches } from "./model";
import { RelationshipEdge, type RelationshipEdgeType } from "./RelationshipEdge";
import { TableNode, type TableNodeType } from "./TableNode";
import { texts } from "./texts";
import { useFraming } from "./useFraming";
import type { Layout } from "./useLayout";
import type { View } from "./view";

const NODE_TYPES = { table: TableNode };
const EDGE_TYPES = { relationship: RelationshipEdge };
const MOST_TABLES_WITHOUT_MINIMAP = 20;

interface DiagramProps {
  view: View;
  layout: Layout;
  selected?: Place;
  onSelect: (place?: Place) => void;
  /** Without it, fields cannot be joined. */
  onJoin?: (pair: Pair) => void;
}

/** It needs a `ReactFlowProvider` above it. */
export function Diagram({ view, layout, selected, onSelect, onJoin }: DiagramProps): ReactNode {
  const t = useTexts(texts);
  const holdStillAt = useFraming(view, layout, selected);
  // A finger on a table must move it, so touch screens join fields in the dialog alone.
  const isTouch = useMedia("(pointer: coarse)");

  // Apart from the positions, so that a drag does not draw every table's fields anew.
  const contents = useMemo(
    () =>
      view.tables.map((table) => ({
        table,
        column: table.id === selected?.table.id ? selected.field?.name : undefined,
      })),
    [view, selected],
  );
  const nodes = contents.map((data): TableNodeType => ({
    id: data.table.id,
    type: "table",
    data,
    position: layout.positions.get(data.table.id) ?? { x: 0, y: 0 },
    ...sizeOf(data.table),
    measured: sizeOf(data.table),
    selected: data.table.id === selected?.table.id,
    ariaLabel: data.table.label,
  }));
  const edges = linesOf(view, layout.positions).map((line): RelationshipEdgeType => {
    const isLit = selected !== undefined && touches(line.relationship, selected);
    return {
      id: line.id,
      type: "relationship",
      source: line.relationship.from.table,
      sourceHandle: line.fromColumn,
      target: line.relationship.to.table,
      targetHandle: line.toColumn,
      data: { line, isLit },
      className: classes("schema-edge", selected && !isLit && "schema-edge-dim"),
      ariaLabel: `${relationshipText(line.relationship)}: ${t[line.relationship.origin]}`,
    };
  });

  function select(tableId: string, column?: string | null): void {
    const place = placeOf(view, tableId, column);
    if (place) holdStillAt(place);
    onSelect(place);
  }

  function onNodesChange(changes: NodeChange<TableNodeType>[]): void {
    const moved = new Map<string, XYPosition>();
    for (const change of changes) {
      if (change.type === "position" && change.position) moved.set(change.id, change.position);
      if (change.type === "select" && change.selected) select(change.id);
    }
    if (moved.size > 0) layout.save(moved);
  }

  function onEdgesChange(changes: EdgeChange<RelationshipEdgeType>[]): void {
    const edge = edges.find(({ id }) => changes.some((own) => own.type === "select" && own.selected && own.id === id));
    if (edge) select(edge.source, edge.sourceHandle);
  }

  function onNodeClick(event: MouseEvent, { id }: TableNodeType): void {
    select(id, (event.target as Element).closest("[data-column]")?.getAttribute("data-column"));
  }

  function onConnect({ source, sourceHandle, target, targetHandle }: Connection): void {
    const [from, to] = [placeOf(view, source, sourceHandle), placeOf(view, target, targetHandle)];
    // A key is what others refer to, whichever way the drag went.
    onJoin?.(from?.field?.key && !to?.field?.key ? { from: to, to: from } : { from, to });
  }

  return (
    <Canvas
      label={t.diagram}
      nodes={nodes}
      edges={edges}
      nodeTypes={NODE_TYPES}
      edgeTypes={EDGE_TYPES}
      fitView={false}
      minimap={view.tables.length > MOST_TABLES_WITHOUT_MINIMAP ? undefined : false}
      connectionMode={ConnectionMode.Loose}
      connectionRadius={1}
      connectOnClick={false}
      selectNodesOnDrag={false}
      selectionKeyCode={null}
      multiSelectionKeyCode={null}
      onNodesChange={onNodesChange}
      onEdgesChange={onEdgesChange}
      onNodeClick={onNodeClick}
      onPaneClick={() => onSelect()}
      onKeyDown={(event) => event.key === "Escape" && onSelect()}
      onConnect={onJoin && !isTouch ? onConnect : undefined}
    />
  );
}
