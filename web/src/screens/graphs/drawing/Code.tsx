import type { ReactNode } from "react";

/** Drops the indentation that the lines share, which the file around them gave. */
function dedented(text: string): string {
  const lines = text
    .replace(/^\s*\n/, "")
    .trimEnd()
    .split("\n");
  const indents = lines.filter((line) => line.trim() !== "").map((line) => line.length - line.trimStart().length);
  const shared = Math.min(...indents);
  return lines.map((line) => line.slice(shared)).join("\n");
}

export function Code({ text }: { text: string }): ReactNode {
  return <pre className="drawing-code">{dedented(text)}</pre>;
}
