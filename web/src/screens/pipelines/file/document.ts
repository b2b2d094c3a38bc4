// A pipeline's file as a YAML document, which keeps comments and the order of keys.
import {
  CST,
  type Document,
  isMap,
  isNode,
  isScalar,
  type Node,
  Pair,
  parseDocument,
  Scalar,
  type ScalarTag,
  YAMLMap,
  YAMLSeq,
} from "yaml";
import { mapTag, seqTag, stringTag } from "yaml/util";

export type Edit = (document: Document) => void;

/** The library would break the lines of a `>` block anew. Written as a `|` block, they stay as they were. */
const textTag: ScalarTag = {
  ...stringTag,
  stringify(node, context, ...callbacks) {
    const write = (scalar: Scalar): string => stringTag.stringify?.(scalar, context, ...callbacks) ?? "";
    const token = node.srcToken;
    if (node.type !== Scalar.BLOCK_FOLDED || token?.type !== "block-scalar" || context.inFlow) return write(node);
    const props = token.props.map((part) =>
      part.type === "block-scalar-header" ? { ...part, source: part.source.replace(">", "|") } : part,
    );
    const lines = new Scalar(CST.resolveAsScalar({ ...token, props }).value);
    const block = write(Object.assign(lines, { type: Scalar.BLOCK_LITERAL, comment: node.comment }));
    return block.startsWith("|") ? `>${block.slice(1)}` : write(node);
  },
};

/** Every value but null is read as text, so that a number keeps its spelling and all its digits. */
export function parse(text: string): Document {
  return parseDocument(text, {
    schema: "failsafe",
    customTags: () => [mapTag, seqTag, textTag, "null"],
    keepSourceTokens: true,
  });
}

/** Applies an edit, and writes the result in the file's own style. */
export function rewrite(text: string, edit: Edit): string {
  const document = parse(text);
  edit(document);
  const written = document.toString({
    lineWidth: 0,
    doubleQuotedMinMultiLineLength: Infinity,
    indent: /^steps:.*\r?\n(?:\s*#.*\r?\n|\r?\n)*( +)/m.exec(text)?.[1]?.length ?? 2,
    flowCollectionPadding: /: \{ \w/.test(text),
  });
  return text.includes("\r\n") ? written.replace(/\r?\n/g, "\r\n") : written;
}

export function isBlank(node: unknown): boolean {
  return node == null || (isScalar(node) && node.value === null);
}

export function textOf(node: unknown): string {
  return isScalar(node) ? String(node.value ?? "") : "";
}

/** Without quotes, for a number or a boolean. */
export function bare(value: string): Scalar {
  return new Scalar(value);
}

/** In quotes wherever a parser could take it for something other than text. */
export function string(value: string): Scalar {
  const scalar = new Scalar(value);
  if (value.trim() === "") scalar.type = Scalar.QUOTE_DOUBLE;
  else if (value.includes("\n")) scalar.type = Scalar.BLOCK_LITERAL;
  else if (/^([-+.\d][\w.+-]*|true|false)$|[:?#'"]/i.test(value)) scalar.type = Scalar.QUOTE_DOUBLE;
  return scalar;
}

export function inlineList(items: unknown[]): YAMLSeq {
  return Object.assign(new YAMLSeq(), { items, flow: true });
}

export function inlineMap(entries: Record<string, Node>): YAMLMap {
  const items = Object.entries(entries).map(([key, value]) => new Pair(bare(key), value));
  return Object.assign(new YAMLMap(), { items, flow: true });
}

export function rootOf(document: Document): YAMLMap {
  if (isMap(document.contents)) return document.contents;
  return (document.contents = inPlaceOf(document.contents, new YAMLMap()));
}

/** Gives the new node the comments of the old one. */
export function inPlaceOf<N extends Node>(old: unknown, node: N): N {
  if (!isNode(old) || old === node) return node;
  node.comment ??= old.comment;
  node.commentBefore ??= old.commentBefore;
  node.spaceBefore ??= old.spaceBefore;
  return node;
}

/** Sets a key, or with null removes it. */
export function put(map: YAMLMap, key: string, value: Node | null): void {
  const pair = map.items.find((item) => textOf(item.key) === key);
  if (value === null) map.delete(key);
  else if (pair) pair.value = inPlaceOf(pair.value, value);
  else map.items.push(new Pair(string(key), value));
}

/** The mapping under a key, which is made if there is none. */
export function mapAt(parent: YAMLMap, key: string): YAMLMap {
  const found = parent.get(key, true);
  if (isMap(found) && found.items.length > 0) return found;
  const made = new YAMLMap();
  put(parent, key, made);
  return made;
}

export function renameKey(map: YAMLMap, from: string, to: string): void {
  const pair = map.items.find((item) => textOf(item.key) === from);
  if (pair) pair.key = inPlaceOf(pair.key, string(to));
}
