import { useMemo, useState } from "react";

import type { Definition } from "../../../api";
import { useTexts } from "../../../i18n";
import { linksOf } from "../dag/links";
import { draftPositions } from "../dag/positions";
import { type Edit, rewrite } from "../file/document";
import { type Outline, readOutline } from "../file/outline";
import { placeSteps, together } from "../file/stepEdits";
import { texts as pipelineTexts } from "../texts";
import type { Editing, Selection } from "./editing";
import { evidentFaults, serverFault } from "./faults";
import { texts } from "./texts";
import { type Check, useCheck } from "./useCheck";
import { type Draft, useDraft } from "./useDraft";

const NOTHING: Outline = { settings: new Map(), params: [], steps: [], hasAliases: false };

interface EditorState {
  draft: Draft;
  check: Check;
  editing: Editing;
  /** Why the text cannot be edited as a diagram. */
  obstacle: "unreadable" | "hasAliases" | undefined;
}

/** The text is the only state of the pipeline. The diagram and the forms are read from it, and rewrite it. */
export function useEditorState(saved: Definition | undefined, name: string, needsName: boolean): EditorState {
  const t = { ...useTexts(pipelineTexts), ...useTexts(texts) };
  const draft = useDraft(saved?.text ?? "");
  const check = useCheck(saved, name, draft.text);
  const [selection, select] = useState<Selection>(null);
  const outline = useMemo(() => readOutline(draft.text) ?? NOTHING, [draft.text]);
  const links = useMemo(() => linksOf(outline.steps, check.edges), [outline, check.edges]);
  const positions = useMemo(() => draftPositions(outline.steps, links), [outline, links]);

  const evident = [
    ...(needsName && name === "" ? [{ field: "name", message: t.needsName }] : []),
    ...evidentFaults(outline, links, t),
  ];
  const told = check.faults.map((fault) => serverFault(fault, outline));
  const faults = [...evident, ...told.filter(({ field }) => evident.every((own) => own.field !== field))];

  function apply(edit: Edit, field?: string, typedIn?: string): void {
    draft.change((text) => rewrite(text, edit), typedIn);
    if (field !== undefined) check.forget(field);
  }

  const editing: Editing = {
    outline,
    links,
    positions,
    faults,
    errorsOf: (field) => faults.filter((fault) => fault.field === field).map(({ message }) => message),
    selection,
    select,
    edit: apply,
    type: (edit, field, control) => apply(edit, field, `${field} ${control}`),
    reshape: (edit, field) => apply(together(placeSteps(positions), edit), field),
  };
  return {
    draft,
    check,
    editing,
    obstacle: outline === NOTHING ? "unreadable" : outline.hasAliases ? "hasAliases" : undefined,
  };
}
