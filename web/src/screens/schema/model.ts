export const ORIGINS = ["database", "check", "declared"] as const;
export type Origin = (typeof ORIGINS)[number];

export interface Schema {
  connections: string[];
  tables: SchemaTable[];
  relationships: Relationship[];
  problems: string[];
}

export interface SchemaTable {
  /** As SQL spells it. */
  id: string;
  /** As the lineage names it. */
  label: string;
  connection: string | null;
  schema: string;
  name: string;
  kind: "table" | "view" | "source";
  rows: number | null;
  columns: SchemaField[];
  problem: string | null;
}

export interface SchemaField {
  id: string;
  name: string;
  type: string;
  key: boolean;
}

export interface Side {
  table: string;
  columns: string[];
}

export interface Relationship {
  from: Side;
  to: Side;
  origin: Origin;
  /** Only a declared one has it. */
  id: string | null;
}

/** A table, and perhaps one of its fields. */
export interface Place {
  table: SchemaTable;
  field?: SchemaField;
}

export interface Pair {
  from?: Place;
  to?: Place;
}

/** Letter case counts only where it tells two names apart. */
function named<T>(items: readonly T[], name: string, nameOf: (item: T) => string): T | undefined {
  return (
    items.find((item) => nameOf(item) === name) ??
    items.find((item) => nameOf(item).toLowerCase() === name.toLowerCase())
  );
}

export function findTable({ tables }: Schema, label: string): SchemaTable | undefined {
  return named(tables, label, (table) => table.label) ?? tables.find(({ id }) => id === label);
}

export function findField({ columns }: SchemaTable, name: string): SchemaField | undefined {
  return named(columns, name, (field) => field.name);
}

export function placeOf(
  { tables }: Pick<Schema, "tables">,
  tableId: string,
  column?: string | null,
): Place | undefined {
  const table = tables.find(({ id }) => id === tableId);
  return table && { table, field: table.columns.find(({ name }) => name === column) };
}

export function isAt(side: Side, { table, field }: Place): boolean {
  return side.table === table.id && (!field || side.columns.includes(field.name));
}

export function touches({ from, to }: Relationship, place: Place): boolean {
  return isAt(from, place) || isAt(to, place);
}

export function sideText({ table, columns }: Side): string {
  return columns.length === 1 ? `${table}.${columns.join()}` : `${table} (${columns.join(", ")})`;
}

export function relationshipText({ from, to }: Relationship): string {
  return `${sideText(from)} → ${sideText(to)}`;
}

export type KeyMark = "PK" | "FK" | "";

export function keyMarks(table: SchemaTable, relationships: readonly Relationship[]): KeyMark[] {
  const referring = new Set(relationships.flatMap(({ from }) => (from.table === table.id ? from.columns : [])));
  return table.columns.map(({ name, key }) => (key ? "PK" : referring.has(name) ? "FK" : ""));
}
