import { isMap, isNode, isScalar, parseDocument, stringify, type YAMLMap } from "yaml";

export type Settings = Record<string, unknown>;
/** What is empty is taken out of the file. */
export type Changes = Record<string, string | number | readonly string[]>;

function parse(yaml: string): { map: YAMLMap | null; settings: Settings } | null {
  const document = parseDocument(yaml);
  const { contents } = document;
  if (document.errors.length > 0 || (contents && (!isMap(contents) || contents.flow))) return null;
  try {
    return { map: contents, settings: (document.toJS() ?? {}) as Settings };
  } catch {
    // An alias names no anchor.
    return null;
  }
}

/** Null unless the text is a block of settings. */
export function readSettings(yaml: string): Settings | null {
  return parse(yaml)?.settings ?? null;
}

/** A list is joined with commas. */
export function settingText(value: unknown): string {
  return Array.isArray(value) ? value.join(", ") : String(value ?? "");
}

/** Touches only the lines of those settings, so that comments and the rest stay as their author wrote them. */
export function withSettings(yaml: string, changes: Changes): string {
  return Object.entries(changes).reduce((text, [name, value]) => withSetting(text, name, value), yaml);
}

function withSetting(yaml: string, name: string, value: Changes[string]): string {
  const pairs = parse(yaml)?.map?.items ?? [];
  const pair = pairs.find(({ key }) => isScalar(key) && key.value === name);
  const line = settingText(value) !== "" ? `${name}: ${spelled(value)}` : "";
  if (!pair) {
    const start = rangeOf(pairs[0]?.key)[0];
    const indent = /[ ]*$/.exec(yaml.slice(0, start))?.[0] ?? "";
    const above = yaml.replace(/[ \t]+$/, "").replace(/[^\n]$/, "$&\n");
    return line ? `${above}${indent}${line}\n` : yaml;
  }
  const before = yaml.slice(0, rangeOf(pair.key)[0]);
  const after = yaml.slice(yaml.slice(0, rangeOf(pair.value ?? pair.key)[1]).trimEnd().length);
  if (line) return before + line + after;
  return /^[ \t]*#/.test(after)
    ? before + after.trimStart()
    : before.replace(/[ ]*$/, "") + after.replace(/^[ \t]*\n?/, "");
}

function rangeOf(node: unknown): readonly [number, number, ...number[]] {
  return (isNode(node) && node.range) || [0, 0];
}

function spelled(value: Changes[string]): string {
  const plain = stringify(value, { collectionStyle: "flow", flowCollectionPadding: false, lineWidth: 0 }).trimEnd();
  // JSON is YAML, and its escape keeps a value from closing the comment that holds a transform's header.
  return /\n|\*\//.test(plain) ? JSON.stringify(value).replaceAll("*/", "*\\/") : plain;
}
