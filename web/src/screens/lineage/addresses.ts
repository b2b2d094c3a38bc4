import type { Role } from "../../api";
import { definitionName } from "./graph/graph";
import type { Dataset, Spot } from "./graph/types";

function address(path: string, query: Record<string, string | null | undefined>): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return `${path}?${new URLSearchParams(given).toString()}`;
}

export function rootAddress(screen: "lineage" | "dependencies", { node, column }: Spot): string {
  return address(`/${screen}`, { root: node, column });
}

/** With the least role that opens it. */
export function definitionAddress(file: string): { to: string; role: Role } | null {
  const [folder = ""] = file.split("/");
  const to = `/${folder}/${encodeURIComponent(definitionName(file))}`;
  if (folder === "flows") return { to: address("/flows/view", { path: file }), role: "admin" };
  if (folder === "graphs") return { to, role: "admin" };
  return ["transforms", "models", "pipelines"].includes(folder) ? { to, role: "analyst" } : null;
}

export function schemaAddress({ id, kind, columns }: Dataset, column: string | null): string | null {
  const isInSchema = ["table", "view", "source"].includes(kind) && columns.length > 0;
  return isInSchema ? address("/schema", { table: id, column }) : null;
}

function quoted(name: string, mark = '"'): string {
  return mark + name.replaceAll(mark, mark + mark) + mark;
}

export function sqlAddress({ id, kind }: Dataset, column: string | null): string | null {
  if (!["table", "view", "source", "file"].includes(kind)) return null;
  const parts = id.split(".").map((part) => quoted(part));
  const from = kind === "file" ? quoted(id, "'") : parts.join(".");
  return address("/sql", { query: `SELECT ${column === null ? "*" : quoted(column)}\nFROM ${from}\nLIMIT 100` });
}
