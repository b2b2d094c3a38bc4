import type { XYPosition } from "@xyflow/react";
import { type Document, isMap, isNode, isSeq, type YAMLMap } from "yaml";

import {
  bare,
  type Edit,
  inlineList,
  inlineMap,
  inPlaceOf,
  mapAt,
  put,
  renameKey,
  rootOf,
  string,
  textOf,
} from "./document";
import { isSameName, parentName, parentNodes, type StepKind } from "./outline";

export type Positions = ReadonlyMap<string, XYPosition>;

function stepsOf(document: Document): YAMLMap {
  return mapAt(rootOf(document), "steps");
}

function ofStep(name: string, change: (step: YAMLMap) => void): Edit {
  return (document) => change(mapAt(stepsOf(document), name));
}

function ofEachStep(change: (step: YAMLMap, name: string) => void): Edit {
  return (document) => {
    for (const { key, value } of stepsOf(document).items) if (isMap(value)) change(value, textOf(key));
  };
}

export function together(...edits: Edit[]): Edit {
  return (document) => edits.forEach((edit) => edit(document));
}

export function addStep(name: string, kind: StepKind, subject: string): Edit {
  const step = (): YAMLMap => Object.assign(inlineMap({ [kind]: string(subject) }), { flow: kind !== "compute" });
  return (document) => put(stepsOf(document), name, step());
}

export function removeStep(name: string): Edit {
  return together(
    ofEachStep((step) => dropParent(step, name)),
    (document) => put(stepsOf(document), name, null),
  );
}

export function renameStep(from: string, to: string): Edit {
  const follow = (node: unknown): unknown => {
    if (!isSameName(parentName(node), from)) return node;
    if (!isMap(node)) return inPlaceOf(node, string(to));
    put(node, "step", string(to));
    return node;
  };
  return together(
    ofEachStep((step) => changeParents(step, (parents) => parents.map(follow))),
    (document) => renameKey(stepsOf(document), from, to),
  );
}

export function placeSteps(positions: Positions): Edit {
  return ofEachStep((step, name) => {
    const position = positions.get(name);
    if (!position) return;
    const [old, wanted] = [step.get("position", true), [position.x, position.y]];
    if (isSeq(old) && wanted.every((value, axis) => Number(textOf(old.items[axis])) === value)) return;
    put(step, "position", inlineList(wanted.map((value) => bare(String(Math.round(value))))));
  });
}

/** What it runs stays even when empty, since that key is the step's kind. */
export function setSubject(name: string, kind: StepKind, subject: string): Edit {
  return ofStep(name, (step) => {
    if (subject.includes("\n")) step.flow = false;
    put(step, kind, string(subject));
  });
}

export function setStepSetting(name: string, key: string, value: string): Edit {
  return ofStep(name, (step) => put(step, key, value === "" ? null : key === "retries" ? bare(value) : string(value)));
}

export function setGraphParam(name: string, param: string, value: string | null): Edit {
  return ofStep(name, (step) => {
    const params = mapAt(step, "params");
    put(params, param, value === null ? null : string(value));
    if (params.items.length === 0) put(step, "params", null);
  });
}

export function renameGraphParam(name: string, from: string, to: string): Edit {
  return ofStep(name, (step) => renameKey(mapAt(step, "params"), from, to));
}

/** Makes the edge, or gives the one that there is these codes. */
export function connect(from: string, to: string, codes: string[] = []): Edit {
  const withCodes = (old: unknown): unknown => {
    const [only, ...more] = codes;
    if (only === undefined) return inPlaceOf(old, string(from));
    const entry = isMap(old) ? old : inPlaceOf(old, inlineMap({ step: string(from) }));
    put(entry, "branch", more.length > 0 ? inlineList(codes.map(bare)) : bare(only));
    return entry;
  };
  return ofStep(to, (step) =>
    changeParents(step, (parents) => {
      const [first, ...twins] = parents.filter((node) => isSameName(parentName(node), from));
      if (first === undefined) return [...parents, withCodes(undefined)];
      return parents.filter((node) => !twins.includes(node)).map((node) => (node === first ? withCodes(node) : node));
    }),
  );
}

export function disconnect(from: string, to: string): Edit {
  return ofStep(to, (step) => dropParent(step, from));
}

function dropParent(step: YAMLMap, name: string): void {
  changeParents(step, (parents) => parents.filter((node) => !isSameName(parentName(node), name)));
}

function changeParents(step: YAMLMap, change: (parents: unknown[]) => unknown[]): void {
  const after: unknown = step.get("after", true);
  const before = parentNodes(after);
  const parents = change(before);
  const [first] = parents;
  if (parents.length === before.length && parents.every((node, position) => node === before[position])) return;
  if (!isNode(first)) put(step, "after", null);
  else if (isSeq(after)) after.items = parents;
  else if (parents.length === 1) put(step, "after", first);
  else {
    // The list takes over the comments of what was alone here.
    put(step, "after", inlineList(parents));
    first.comment = first.commentBefore = null;
  }
}
