import { type Changes, readSettings, type Settings, withSettings } from "../definitions/settings";

const OPENING = /^[ \t]*\/\*+\s*lineal:?(?:[ \t]*$|\s+(?=[a-z_]+:))/im;

interface Header {
  /** Of the whole comment. */
  from: number;
  to: number;
  opening: string;
  yaml: string;
}

/** Finds the header as the server does. It is `unclosed` while its end has yet to be typed. */
function findHeader(text: string): Header | "none" | "unclosed" {
  const opening = OPENING.exec(text);
  if (!opening) return "none";
  const start = opening.index + opening[0].length;
  const rest = text.slice(start);
  const isCronStep = (at: number): boolean =>
    /\d/.test(rest.charAt(at + 2)) && /^\s*schedule/.test(rest.slice(rest.lastIndexOf("\n", at) + 1, at));
  const end = [...rest.matchAll(/\*\//g)].find(({ index }) => !isCronStep(index));
  if (!end) return "unclosed";
  return { from: opening.index, to: start + end.index + 2, opening: opening[0], yaml: rest.slice(0, end.index) };
}

export function readHeader(text: string): Settings | null {
  const header = findHeader(text);
  return header === "none" ? {} : header === "unclosed" ? null : readSettings(header.yaml);
}

/** Adds the header with its first setting, and removes it once nothing is left in it. */
export function withHeader(text: string, changes: Changes): string {
  const header = findHeader(text);
  if (header === "unclosed") return text;
  if (header === "none") return withHeader(`/* lineal\n*/\n${text}`, changes);
  const yaml = withSettings(header.yaml.replace(/^\n/, ""), changes);
  const [before, after] = [text.slice(0, header.from), text.slice(header.to)];
  if (yaml.trim() === "") return before + after.replace(/^\n/, "");
  return `${before}${header.opening.trimEnd()}\n${yaml}*/${after}`;
}
