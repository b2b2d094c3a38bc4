import { type Json, runSql, type SqlResult, stringifyExact, valueText } from "../../api";
import { saveFile } from "../../ui";
import type { Statement } from "./statements";

export const FORMATS = ["csv", "json"] as const;
export type FileFormat = (typeof FORMATS)[number];

/** Their values may come as strings with a minus, but are nobody's text. */
const SIGNED_TYPES = /^(DOUBLE|FLOAT|REAL|INTERVAL)/i;
/** Without it, Excel does not read the file as UTF-8. */
const BYTE_ORDER_MARK = "\uFEFF";

/** A null is empty, and an empty text is quoted. A text that a spreadsheet would take for a formula gets a `'`. */
function csvCell(value: Json | undefined, type = "TEXT"): string {
  if (value == null) return "";
  const isFormula = typeof value === "string" && /^[=+\-@\t\r]/.test(value) && !SIGNED_TYPES.test(type);
  const text = isFormula ? `'${value}` : valueText(value);
  return text === "" || /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function csvOf({ columns, rows }: SqlResult): string {
  const header = columns.map(({ name }) => csvCell(name));
  const lines = [header, ...rows.map((row) => columns.map(({ name, type }) => csvCell(row[name], type)))];
  return BYTE_ORDER_MARK + lines.map((cells) => `${cells.join(",")}\r\n`).join("");
}

/** Field by field, since an object would put names such as `2026` first. */
function jsonOf({ columns, rows }: SqlResult): string {
  const objects = rows.map((row) =>
    columns.map(({ name }) => `${JSON.stringify(name)}:${stringifyExact(row[name] ?? null)}`),
  );
  return `[\n${objects.map((fields) => `{${fields.join(",")}}`).join(",\n")}\n]\n`;
}

/** Saves all the rows. The statement runs again only if it was cut short, as only a query is. */
export async function download(statement: Statement, shown: SqlResult, format: FileFormat): Promise<void> {
  const result = shown.truncated ? await runSql(statement.text) : shown;
  if (format === "csv") saveFile("result.csv", csvOf(result), "text/csv;charset=utf-8");
  else saveFile("result.json", jsonOf(result), "application/json");
}
