import type { KeyMark, Relationship, Schema, SchemaTable } from "./model";
import { keyMarks } from "./model";

/** More could not be read at once, and would make the canvas slow. */
const MOST_TABLES = 150;

export interface Scope {
  connection: string;
  /** Empty for all. */
  schema: string;
  /** Whether the related tables of other schemas are drawn. */
  outside: boolean;
}

export interface ShownTable extends SchemaTable {
  isOutside: boolean;
  /** One for each column. */
  marks: KeyMark[];
}

/** The part of a schema that is drawn. */
export interface View {
  /** Its layout is saved under this. */
  key: string;
  tables: ShownTable[];
  relationships: Relationship[];
  /** The tables that it would have without the limit. */
  total: number;
}

export function isInScope(table: SchemaTable, { connection, schema }: Omit<Scope, "outside">): boolean {
  return (table.connection ?? "") === connection.toLowerCase() && (schema === "" || table.schema === schema);
}

/** With a focus, it has only that table and those related to it. */
export function viewOf(schema: Schema, scope: Scope, focus?: SchemaTable): View {
  const own = focus ? [focus] : schema.tables.filter((table) => isInScope(table, scope));
  const ownIds = new Set(own.map(({ id }) => id));
  const related = new Set(
    schema.relationships
      .map(({ from, to }) => [from.table, to.table])
      .filter((ends) => ends.some((id) => ownIds.has(id)))
      .flat(),
  );
  const others = focus || scope.outside ? schema.tables.filter(({ id }) => related.has(id) && !ownIds.has(id)) : [];
  const all = [...own, ...others].sort((one, other) => Number(related.has(other.id)) - Number(related.has(one.id)));
  const tables = all.slice(0, MOST_TABLES).map((table) => ({
    ...table,
    isOutside: !isInScope(table, scope),
    marks: keyMarks(table, schema.relationships),
  }));
  const shown = new Set(tables.map(({ id }) => id));
  return {
    key: JSON.stringify([scope.connection.toLowerCase(), scope.schema, focus?.id ?? ""]),
    tables,
    relationships: schema.relationships.filter(({ from, to }) => shown.has(from.table) && shown.has(to.table)),
    total: all.length,
  };
}
