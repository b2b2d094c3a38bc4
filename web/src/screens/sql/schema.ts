import type { UseQueryResult } from "@tanstack/react-query";
import { useMemo } from "react";

import { useGet } from "../../api";
import type { SqlTables } from "../../ui/editor";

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
  columns: { id: string; name: string; type: string }[];
  /** Why it has no columns. */
  problem: string | null;
}

export interface Schema {
  connections: string[];
  tables: SchemaTable[];
}

/** That of a connection, or else the project's own. */
export function useSchema(connection = ""): UseQueryResult<Schema> {
  return useGet("/schema", { query: { connection } });
}

/** The editor takes a dot for the end of a schema's name, unless it is escaped. */
function completionName({ connection, schema, name }: SchemaTable): string {
  const parts = connection ? [connection, schema, name] : schema === "public" ? [name] : [schema, name];
  return parts.map((part) => part.replaceAll(".", "\\.")).join(".");
}

export function useCompletion(own: Schema | undefined, other?: Schema): SqlTables {
  return useMemo(() => {
    const tables = [...(own?.tables ?? []), ...(other?.tables ?? [])];
    return Object.fromEntries(tables.map((table) => [completionName(table), table.columns.map(({ name }) => name)]));
  }, [own, other]);
}
