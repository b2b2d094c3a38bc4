import { api } from "./client";
import type { Json, SqlResult } from "./types";

/** Runs one statement. Its numbers keep every digit. */
export function runSql(
  sql: string,
  { params, signal }: { params?: Json[]; signal?: AbortSignal } = {},
): Promise<SqlResult> {
  return api.post("/sql", { sql, params }, { signal, exact: true });
}
