export interface Statement {
  /** From its first word, without the semicolon. */
  text: string;
  /** Blanks up to its place in the editor, so that the server's lines and columns are the editor's. */
  padding: string;
}

/** Each may be left open, for the server to report. */
const TOKEN = new RegExp(
  [
    /--.*|\/\*|;/,
    /[eE]'(?:[^'\\]|\\[^]|'')*'?/,
    /'[^']*'?|"[^"]*"?|`[^`]*`?/,
    /\$([\p{L}_][\p{L}\d_]*|)\$[^]*?(?:\$\1\$|$)/u,
    /[\p{L}\d_][\p{L}\d_$]*|\S/u,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gu",
);

/** Comments nest. */
function endOfComment(script: string, start: number): number | null {
  const marks = /\/\*|\*\//g;
  marks.lastIndex = start;
  let depth = 0;
  for (let mark = marks.exec(script); mark; mark = marks.exec(script)) {
    depth += mark[0] === "/*" ? 1 : -1;
    if (depth === 0) return marks.lastIndex;
  }
  return null;
}

function statementAt(text: string, from: number, to: number): Statement {
  const lines = text.slice(0, from).split("\n");
  const padding = "\n".repeat(lines.length - 1) + " ".repeat([...(lines.at(-1) ?? "")].length);
  return { text: text.slice(from, to).trimEnd(), padding };
}

/** The statements between two places of the text. The server takes one at a time. */
export function splitScript(text: string, from = 0, to = text.length): Statement[] {
  const script = text.slice(0, to);
  const tokens = new RegExp(TOKEN);
  const statements: Statement[] = [];
  let start: number | null = null;
  tokens.lastIndex = from;
  for (let token = tokens.exec(script); token; token = tokens.exec(script)) {
    if (token[0] === ";") {
      if (start !== null) statements.push(statementAt(script, start, token.index));
      start = null;
    } else if (token[0] === "/*") {
      const end = endOfComment(script, token.index);
      if (end === null) start ??= token.index;
      tokens.lastIndex = end ?? to;
    } else if (!token[0].startsWith("--")) start ??= token.index;
  }
  return start === null ? statements : [...statements, statementAt(script, start, to)];
}

/** Whether it begins as a query does. The server refuses one that then writes, such as `WITH … INSERT`. */
export function isQuery({ text }: Statement): boolean {
  return /^(\(|(select|from|with|values)\b)/i.test(text);
}
