/** A number whose digits a double would change, such as 9007199254740993 or 1.50. */
export class ExactNumber {
  constructor(readonly digits: string) {}

  toString(): string {
    return this.digits;
  }
}

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
/** Carries digits through the browser's JSON inside a string. It is random, so that no data can pass for it. */
const MARK = `exact-${crypto.getRandomValues(new Uint32Array(4)).join("-")}:`;
const MARKED = new RegExp(`"${MARK}([^"]*)"`, "g");

export function parseExact(json: string): unknown {
  const marked = json.replace(STRING_OR_NUMBER, (token) =>
    token.startsWith('"') || String(Number(token)) === token ? token : `"${MARK}${token}"`,
  );
  if (marked.length === json.length) return JSON.parse(json);
  return JSON.parse(marked, (_, value: unknown) =>
    typeof value === "string" && value.startsWith(MARK) ? new ExactNumber(value.slice(MARK.length)) : value,
  );
}

export function stringifyExact(value: unknown, indent?: number): string {
  const mark = (_: string, part: unknown): unknown => (part instanceof ExactNumber ? MARK + part.digits : part);
  return JSON.stringify(value, mark, indent).replace(MARKED, "$1");
}

/** Text as it is, and anything else as JSON. */
export function valueText(value: unknown): string {
  return typeof value === "string" ? value : stringifyExact(value ?? null);
}
