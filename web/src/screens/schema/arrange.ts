import type { XYPosition } from "@xyflow/react";

import { layOut } from "../../ui/canvas";
import { type Positions, sizeOf, TABLE_WIDTH } from "./geometry";
import type { Relationship, SchemaTable } from "./model";

const COLUMN_GAP = 72;
const GAP_FOR_A_LINE = 6;
const WIDEST_GAP = 200;
const ROW_GAP = 28;
const PITCH = TABLE_WIDTH + COLUMN_GAP;
/** The width of a usual canvas, to its height. */
const ASPECT = 1.7;

/** Related tables run from left to right. The others fill columns beside and under them. */
export function arrange(tables: readonly SchemaTable[], relationships: readonly Relationship[]): Positions {
  const boxes = tables.map((table) => ({ id: table.id, ...sizeOf(table) }));
  const ids = new Set(tables.map(({ id }) => id));
  const edges = relationships
    .map(({ from, to }) => ({ source: from.table, target: to.table }))
    .filter(({ source, target }) => source !== target && ids.has(source) && ids.has(target));
  const related = new Set(edges.flatMap(({ source, target }) => [source, target]));
  const placed = layOut(
    boxes.filter(({ id }) => related.has(id)),
    edges,
    { columnGap: Math.min(COLUMN_GAP + GAP_FOR_A_LINE * edges.length, WIDEST_GAP), rowGap: ROW_GAP },
  );
  const positions = new Map<string, XYPosition>(placed.map(({ id, position }) => [id, position]));

  const right = Math.max(0, ...placed.map(({ position }) => position.x + TABLE_WIDTH));
  const bottom = Math.max(0, ...placed.map(({ position, height }) => position.y + height + ROW_GAP));
  const loose = boxes.filter(({ id }) => !related.has(id));
  const area = loose.reduce((sum, { height }) => sum + PITCH * (height + ROW_GAP), right * bottom);
  const columns = Math.ceil(Math.max(right, Math.sqrt(area * ASPECT)) / PITCH);
  const filled = Array.from({ length: columns }, (_, column) => (column * PITCH < right ? bottom : 0));
  for (const { id, height } of loose) {
    const y = Math.min(...filled);
    const column = filled.indexOf(y);
    positions.set(id, { x: column * PITCH, y });
    filled[column] = y + height + ROW_GAP;
  }
  return positions;
}

/** Tables that have no place yet go to the right of those that have one. */
export function complete(
  known: Positions,
  tables: readonly SchemaTable[],
  relationships: readonly Relationship[],
): Positions {
  const missing = tables.filter(({ id }) => !known.has(id));
  if (missing.length === 0) return known;
  const taken = tables.flatMap(({ id }) => known.get(id) ?? []);
  const left = Math.max(0, ...taken.map(({ x }) => x + PITCH));
  const added = [...arrange(missing, relationships)].map(([id, { x, y }]) => [id, { x: x + left, y }] as const);
  return new Map([...known, ...added]);
}
