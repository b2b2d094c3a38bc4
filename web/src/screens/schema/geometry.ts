// The canvas and the exported picture both draw from these measures.
import type { Rect, XYPosition } from "@xyflow/react";

import type { Origin, Relationship, SchemaTable } from "./model";
import type { View } from "./view";

export const TABLE_WIDTH = 236;
export const HEADER_HEIGHT = 36;
export const ROW_HEIGHT = 24;
const FOOT_HEIGHT = 6;
const ARROW_LENGTH = 9;
const LEAST_BEND = 36;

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

/** Joins the sides that face each other. Tables that stand one above the other are joined on their right. */
function route(from: XYPosition, to: XYPosition): Pick<Line, "curve" | "arrow"> {
  const isApart = Math.abs(to.x - from.x) > TABLE_WIDTH + 2 * ARROW_LENGTH;
  const leaves = isApart && to.x < from.x ? -1 : 1;
  const arrives = isApart ? -leaves : 1;
  const start = from.x + (leaves > 0 ? TABLE_WIDTH : 0);
  const tip = to.x + (arrives > 0 ? TABLE_WIDTH : 0);
  const end = tip + arrives * ARROW_LENGTH;
  const bend = Math.max(LEAST_BEND, Math.abs(end - start) / 2);
  return {
    curve: `M${start} ${from.y}C${start + leaves * bend} ${from.y} ${end + arrives * bend} ${to.y} ${end} ${to.y}`,
    arrow: `M${tip} ${to.y}L${end} ${to.y - 4.5}v9z`,
  };
}

export function linesOf({ tables, relationships }: View, positions: Positions): Line[] {
  const fields = new Map(tables.map(({ id, columns }) => [id, columns]));
  const rowOf = (table: string, column: string): XYPosition => {
    const { x, y } = positions.get(table) ?? { x: 0, y: 0 };
    return { x, y: y + rowMiddle(fields.get(table)?.findIndex(({ name }) => name === column) ?? 0) };
  };
  return relationships.flatMap((relationship, number) =>
    relationship.from.columns.map((fromColumn, part) => {
      const toColumn = relationship.to.columns[part] ?? "";
      const paths = route(rowOf(relationship.from.table, fromColumn), rowOf(relationship.to.table, toColumn));
      return { id: `${number}-${part}`, relationship, fromColumn, toColumn, ...paths };
    }),
  );
}
