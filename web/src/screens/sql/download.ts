import { type Json, runSql, type SqlResult, stringifyExact, valueText } from "../../api";
import { saveFile } from "../../ui";
import type { Statement } from "./statements";

export const FORMATS = ["csv", "json"] as const;
export type FileFormat = (typeof FORMATS)[number];

/** A null is empty, and an empty text is quoted. A text that a spreadsheet would take for a formula gets a `'`. */
function csvCell(value: Json | undefined): string {
  if (value == null) return "";
  const text = typeof value === "string" && /^[=+\-@\t\r]/.test(value) ? `'${value}` : valueText(value);
  return text === "" || /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function csvOf({ columns, rows }: SqlResult): string {
  const names = columns.map(({ name }) => name);
  const lines = [names.map(csvCell), ...rows.map((row) => names.map((name) => csvCell(row[name])))];
  return lines.map((cells) => `${cells.join(",")}\r\n`).join("");
}

function jsonOf({ rows }: SqlResult): string {
  return `[\n${rows.map((row) => stringifyExact(row)).join(",\n")}\n]\n`;
}

/** Saves all the rows. The statement runs again only if it was cut short, as only a query is. */
export async function download(statement: Statement, shown: SqlResult, format: FileFormat): Promise<void> {
  const result = shown.truncated ? await runSql(statement.text) : shown;
  if (format === "csv") saveFile("result.csv", csvOf(result), "text/csv;charset=utf-8");
  else saveFile("result.json", jsonOf(result), "application/json");
}
