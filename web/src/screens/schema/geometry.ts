// The canvas and the exported picture both draw from these measures.
import type { Rect, XYPosition } from "@xyflow/react";

import type { Origin, Relationship, SchemaTable } from "./model";
import type { View } from "./view";

export const TABLE_WIDTH = 236;
export const HEADER_HEIGHT = 36;
export const ROW_HEIGHT = 24;
const FOOT_HEIGHT = 6;
const ARROW_LENGTH = 9;
const LOOP_WIDTH = 40;
const CLEARANCE = 12;

/** The dashes tell the origins apart without colour. */
export const STROKES: Record<Origin, { colour: string; dashes?: string }> = {
  database: { colour: "--text-muted" },
  check: { colour: "--success", dashes: "2 3" },
  declared: { colour: "--accent", dashes: "8 4" },
};

/** By the ids of tables. */
export type Positions = ReadonlyMap<string, XYPosition>;

/** From one field to another. A relationship of several columns has one for each. */
export interface Line {
  id: string;
  relationship: Relationship;
  fromColumn: string;
  toColumn: string;
  curve: string;
  arrow: string;
}

export function sizeOf({ columns }: SchemaTable): { width: number; height: number } {
  return { width: TABLE_WIDTH, height: HEADER_HEIGHT + Math.max(columns.length, 1) * ROW_HEIGHT + FOOT_HEIGHT };
}

export function boxOf(table: SchemaTable, positions: Positions): Rect {
  return { x: 0, y: 0, ...positions.get(table.id), ...sizeOf(table) };
}

export function rowMiddle(row: number): number {
  return HEADER_HEIGHT + (row + 0.5) * ROW_HEIGHT;
}

function bend(from: XYPosition, to: XYPosition): string {
  const middle = (from.x + to.x) / 2;
  return `C${middle} ${from.y} ${middle} ${to.y} ${to.x} ${to.y}`;
}

/** A line that vanished under a table would seem to end there, so it takes the nearest lane between those in its way. */
function across(start: XYPosition, end: XYPosition, boxes: readonly Rect[]): string {
  const [left, right] = [Math.min(start.x, end.x), Math.max(start.x, end.x)];
  const between = boxes.filter(({ x, width }) => x > left && x + width < right);
  const isClear = (one: number, other = one): boolean =>
    between.every(({ y, height }) => y > Math.max(one, other) || y + height < Math.min(one, other));
  if (isClear(start.y, end.y)) return bend(start, end);
  const detour = (y: number): number => Math.abs(y - start.y) + Math.abs(y - end.y);
  const lanes = between.flatMap(({ y, height }) => [y - CLEARANCE, y + height + CLEARANCE]);
  const y = lanes.sort((one, other) => detour(one) - detour(other)).find((lane) => isClear(lane)) ?? start.y;
  const sides = between.flatMap(({ x, width }) => [x, x + width]);
  const [near, far] = [Math.min(...sides), Math.max(...sides)];
  const [enters, leaves] = start.x < end.x ? [near, far] : [far, near];
  return `${bend(start, { x: enters, y })}H${leaves}${bend({ x: leaves, y }, end)}`;
}

/** Joins the sides that face each other. Tables that stand one above the other are joined on their right. */
function route(from: XYPosition, to: XYPosition, boxes: readonly Rect[]): Pick<Line, "curve" | "arrow"> {
  const isApart = Math.abs(to.x - from.x) > TABLE_WIDTH + 2 * ARROW_LENGTH;
  const start = { x: from.x + (isApart && to.x < from.x ? 0 : TABLE_WIDTH), y: from.y };
  const entersLeft = isApart && to.x > from.x;
  const tip = to.x + (entersLeft ? 0 : TABLE_WIDTH);
  const end = { x: tip + (entersLeft ? -ARROW_LENGTH : ARROW_LENGTH), y: to.y };
  const bulge = Math.max(start.x, end.x) + LOOP_WIDTH;
  const way = isApart ? across(start, end, boxes) : `C${bulge} ${start.y} ${bulge} ${end.y} ${end.x} ${end.y}`;
  return { curve: `M${start.x} ${start.y}${way}`, arrow: `M${tip} ${end.y}L${end.x} ${end.y - 4.5}v9z` };
}

export function linesOf({ tables, relationships }: View, positions: Positions): Line[] {
  const boxes = tables.map((table) => boxOf(table, positions));
  const fields = new Map(tables.map(({ id, columns }) => [id, columns]));
  const rowOf = (table: string, column: string): XYPosition => {
    const { x, y } = positions.get(table) ?? { x: 0, y: 0 };
    return { x, y: y + rowMiddle(fields.get(table)?.findIndex(({ name }) => name === column) ?? 0) };
  };
  return relationships.flatMap((relationship, number) =>
    relationship.from.columns.map((fromColumn, part) => {
      const toColumn = relationship.to.columns[part] ?? "";
      const paths = route(rowOf(relationship.from.table, fromColumn), rowOf(relationship.to.table, toColumn), boxes);
      return { id: `${number}-${part}`, relationship, fromColumn, toColumn, ...paths };
    }),
  );
}
