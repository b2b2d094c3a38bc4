import { isNode, type YAMLMap } from "yaml";

import { bare, type Edit, inlineMap, mapAt, put, renameKey, rootOf, string, textOf } from "./document";
import { type Param, type ParamType, typeOfDefault } from "./outline";

const NUMERIC = ["parallel", "retries"];

/** A new setting goes before the steps, and a comment that opens the file stays first. */
function ofRoot(change: (root: YAMLMap) => void): Edit {
  return (document) => {
    const root = rootOf(document);
    const [count, first] = [root.items.length, root.items[0]?.key];
    change(root);
    const steps = root.items.findIndex(({ key }) => textOf(key) === "steps");
    if (steps >= 0) root.items.splice(steps, 0, ...root.items.splice(count));
    const heir = root.items[0]?.key;
    if (!isNode(first) || !isNode(heir) || first === heir || !first.commentBefore) return;
    heir.commentBefore = [first.commentBefore, heir.commentBefore].filter(Boolean).join("\n");
    first.commentBefore = null;
  };
}

export function setSetting(key: string, value: string): Edit {
  return ofRoot((root) => {
    const spelling = key === "schedule" && root.has("schedule_cron") ? "schedule_cron" : key;
    put(root, spelling, value === "" ? null : NUMERIC.includes(key) ? bare(value) : string(value));
  });
}

function ofParam(name: string, change: (param: YAMLMap) => void): Edit {
  return ofRoot((root) => change(mapAt(mapAt(root, "params"), name)));
}

export function addParam(name: string): Edit {
  return ofRoot((root) => put(mapAt(root, "params"), name, inlineMap({ type: bare("string"), default: string("") })));
}

export function removeParam(name: string): Edit {
  return ofRoot((root) => {
    const params = mapAt(root, "params");
    put(params, name, null);
    if (params.items.length === 0) put(root, "params", null);
  });
}

export function renameParam(from: string, to: string): Edit {
  return ofRoot((root) => renameKey(mapAt(root, "params"), from, to));
}

/** The type is written only where the file states one, or the default does not tell it. */
export function setDefault(name: string, type: ParamType, value: string): Edit {
  return ofParam(name, (param) => {
    const node = type === "string" || value === "" ? string(value) : bare(value);
    if (param.has("type") || typeOfDefault(node) !== type) put(param, "type", bare(type));
    put(param, "default", node);
  });
}

export function setParamType({ name, default: old }: Param, type: ParamType): Edit {
  const fits = type === "string" || typeOfDefault(bare(old)) === type;
  return setDefault(name, type, fits ? old : type === "number" ? "0" : "false");
}

export function setParamRaw(name: string, isRaw: boolean): Edit {
  return ofParam(name, (param) => put(param, "raw", isRaw ? bare("true") : null));
}

export function setParamDescription(name: string, text: string): Edit {
  return ofParam(name, (param) => put(param, "description", text === "" ? null : string(text)));
}
