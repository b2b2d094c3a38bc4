import { createContext, useContext } from "react";

import type { Link } from "../dag/links";
import type { Edit } from "../file/document";
import type { Outline } from "../file/outline";
import type { Positions } from "../file/stepEdits";
import type { Fault } from "./faults";

/** With null, the pipeline's own settings are shown. */
export type Selection = { kind: "step" | "link"; id: string } | null;

/** What the parts of the diagram's editor share. An edit names its field, whose errors it clears. */
export interface Editing {
  outline: Outline;
  links: Link[];
  positions: Positions;
  faults: Fault[];
  errorsOf: (field: string) => string[];
  selection: Selection;
  select: (selection: Selection) => void;
  edit: (edit: Edit, field?: string) => void;
  /** For a keystroke. The edit must set the whole value. */
  type: (edit: Edit, field: string, control?: string) => void;
  /** For a change of steps or edges. It also writes where every step stands, so that none jumps. */
  reshape: (edit: Edit, field?: string) => void;
}

export const EditingContext = createContext<Editing | null>(null);

export function useEditing(): Editing {
  const editing = useContext(EditingContext);
  if (!editing) throw new Error("no pipeline is being edited");
  return editing;
}

export function freeName(wanted: string, taken: Iterable<string>): string {
  const names = new Set([...taken].map((name) => name.toLowerCase()));
  let name = wanted;
  for (let number = 2; names.has(name.toLowerCase()); number++) name = `${wanted}_${number}`;
  return name;
}
