import { ReactFlowProvider } from "@xyflow/react";
import { type KeyboardEvent, type ReactNode, useState } from "react";

import { EditorCanvas } from "./EditorCanvas";
import { Palette } from "./Palette";
import { Properties } from "./Properties";
import type { Draft } from "./useDraft";

export function DiagramTab({ draft, nameField }: { draft: Draft; nameField: ReactNode }): ReactNode {
  const [fitKey, setFitKey] = useState(0);
  const refit = (): void => setFitKey(fitKey + 1);

  // A field has an undo of its own.
  function onKeyDown(event: KeyboardEvent): void {
    const isZ = /^[a-z]$/i.test(event.key) ? event.key.toLowerCase() === "z" : event.code === "KeyZ";
    if (!isZ || !(event.ctrlKey || event.metaKey) || (event.target as Element).closest("input, textarea, .code-editor"))
      return;
    event.preventDefault();
    (event.shiftKey ? draft.redo : draft.undo)?.();
  }

  return (
    <div className="pipeline-editor" onKeyDown={onKeyDown}>
      <Palette onAdded={refit} />
      <ReactFlowProvider>
        <EditorCanvas fitKey={fitKey} onRefit={refit} />
      </ReactFlowProvider>
      <Properties nameField={nameField} />
    </div>
  );
}
