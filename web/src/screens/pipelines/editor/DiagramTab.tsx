import { ReactFlowProvider } from "@xyflow/react";
import { PanelLeft } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useState } from "react";

import { useTexts } from "../../../i18n";
import { Button, classes } from "../../../ui";
import { EditorCanvas } from "./EditorCanvas";
import { Palette } from "./Palette";
import { Properties } from "./Properties";
import { texts } from "./texts";
import type { Draft } from "./useDraft";

export function DiagramTab({ draft, nameField }: { draft: Draft; nameField: ReactNode }): ReactNode {
  const t = useTexts(texts);
  const [hasPalette, setPalette] = useState(true);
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

  const toggle = (
    <Button size="small" icon={PanelLeft} aria-expanded={hasPalette} onClick={() => setPalette(!hasPalette)}>
      {t.palette}
    </Button>
  );
  return (
    <div className={classes("pipeline-editor", !hasPalette && "pipeline-editor-roomy")} onKeyDown={onKeyDown}>
      {hasPalette && <Palette onAdded={refit} />}
      <ReactFlowProvider>
        <EditorCanvas fitKey={fitKey} onRefit={refit} tools={toggle} />
      </ReactFlowProvider>
      <Properties nameField={nameField} />
    </div>
  );
}
