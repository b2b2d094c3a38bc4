import { api } from "./client";
import type { Json, SqlResult } from "./types";

/** Runs one statement. Its numbers keep every digit. */
export function runSql(
  sql: string,
  { params, limit, signal }: { params?: Json[]; limit?: number; signal?: AbortSignal } = {},
): Promise<SqlResult> {
  return api.post("/sql", { sql, params, limit }, { signal, exact: true });
}
