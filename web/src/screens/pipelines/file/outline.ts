// What the screens show of a pipeline's file.
import type { XYPosition } from "@xyflow/react";
import { type Document, isMap, isScalar, isSeq, Scalar, visit } from "yaml";

import { isBlank, parse, textOf } from "./document";

export const STEP_KINDS = ["transform", "model", "graph", "compute"] as const;
export const PARAM_TYPES = ["string", "number", "boolean"] as const;

export type StepKind = (typeof STEP_KINDS)[number];
export type ParamType = (typeof PARAM_TYPES)[number];
/** The plain values of a mapping, as they are written. */
export type Settings = ReadonlyMap<string, string>;

export interface Parent {
  /** As that step spells its name, if there is one. */
  step: string;
  /** As they are written. None lets all pass. */
  codes: string[];
}

export interface StepOutline {
  name: string;
  kind: StepKind | undefined;
  /** The name of what it runs, or its query. */
  subject: string;
  settings: Settings;
  graphParams: Settings;
  after: Parent[];
  position: XYPosition | undefined;
}

export interface Param {
  name: string;
  type: ParamType;
  default: string;
  raw: boolean;
  description: string;
}

export interface Outline {
  settings: Settings;
  params: Param[];
  steps: StepOutline[];
  /** An edit to what an alias repeats would change other places too. */
  hasAliases: boolean;
}

export const YAML_NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$|^0x[\da-f]+$|^0o[0-7]+$/i;

export function isSameName(one: string, other: string): boolean {
  return one.toLowerCase() === other.toLowerCase();
}

/** The type of a parameter that states none. */
export function typeOfDefault(node: unknown): ParamType {
  if (!isScalar(node) || (node.type ?? Scalar.PLAIN) !== Scalar.PLAIN) return "string";
  return /^(true|false)$/i.test(textOf(node)) ? "boolean" : YAML_NUMBER.test(textOf(node)) ? "number" : "string";
}

/** The entries of `after`, which is one of them or a list. */
export function parentNodes(after: unknown): unknown[] {
  return isSeq(after) ? after.items.flatMap(parentNodes) : isBlank(after) ? [] : [after];
}

export function parentName(node: unknown): string {
  return textOf(isMap(node) ? node.get("step", true) : node);
}

/** Null if the text is not YAML, or has not the shape of a pipeline. */
export function readOutline(text: string): Outline | null {
  const document = parse(text);
  if (document.errors.length > 0) return null;
  const hasAliases = expandAliases(document);
  const root = document.contents;
  const [steps, params] = [child(root, "steps"), child(root, "params")];
  const members = [...entries(steps), ...entries(params)].map(([, node]) => node);
  if (![root, steps, params, ...members].every((node) => isMap(node) || isBlank(node))) return null;
  const names = new Map(entries(steps).map(([name]) => [name.toLowerCase(), name]));
  return {
    settings: settingsOf(root),
    params: entries(params).map(([name, node]) => readParam(name, node)),
    steps: entries(steps).map(([name, node]) => readStep(name, node, names)),
    hasAliases,
  };
}

/** Tells whether there were any. One inside its own anchor stays. */
function expandAliases(document: Document): boolean {
  const expansions: (() => void)[] = [];
  visit(document, {
    Alias(key, alias, path) {
      const [target, parent] = [alias.resolve(document), path.at(-1)];
      expansions.push(() => {
        if (!target || path.includes(target) || key === null) return;
        Object.assign((isSeq(parent) ? parent.items : parent) ?? {}, { [key]: target });
      });
    },
  });
  expansions.forEach((expand) => expand());
  return expansions.length > 0;
}

function child(node: unknown, key: string): unknown {
  return isMap(node) ? node.get(key, true) : undefined;
}

function entries(node: unknown): [string, unknown][] {
  return isMap(node) ? node.items.map(({ key, value }) => [textOf(key), value]) : [];
}

function settingsOf(node: unknown): Settings {
  return new Map(entries(node).map(([key, value]) => [key, textOf(value)]));
}

function readParam(name: string, node: unknown): Param {
  const settings = settingsOf(node);
  return {
    name,
    type: PARAM_TYPES.find((type) => type === settings.get("type")) ?? typeOfDefault(child(node, "default")),
    default: settings.get("default") ?? "",
    raw: settings.get("raw")?.toLowerCase() === "true",
    description: settings.get("description") ?? "",
  };
}

function readStep(name: string, node: unknown, names: Map<string, string>): StepOutline {
  const settings = settingsOf(node);
  const kind = STEP_KINDS.find((kind) => settings.has(kind));
  const position = child(node, "position");
  const [x = NaN, y = NaN] = isSeq(position) ? position.items.map((item) => Number(textOf(item))) : [];
  return {
    name,
    kind,
    subject: (kind && settings.get(kind)) ?? "",
    settings,
    graphParams: settingsOf(child(node, "params")),
    after: readParents(child(node, "after"), names),
    position: Number.isFinite(x + y) ? { x, y } : undefined,
  };
}

/** Several entries for one step make one edge, which passes what any of them does. */
function readParents(after: unknown, names: Map<string, string>): Parent[] {
  const parents = new Map<string, string[]>();
  for (const node of parentNodes(after)) {
    const step = names.get(parentName(node).toLowerCase()) ?? parentName(node);
    const branch = child(node, "branch");
    const codes = isSeq(branch) ? branch.items.map(textOf) : branch === undefined ? [] : [textOf(branch)];
    const earlier = parents.get(step);
    parents.set(step, !earlier ? codes : earlier.length > 0 && codes.length > 0 ? [...earlier, ...codes] : []);
  }
  return [...parents].map(([step, codes]) => ({ step, codes }));
}
