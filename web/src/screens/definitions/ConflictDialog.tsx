import type { ReactNode } from "react";

import { useTexts } from "../../i18n";
import { Button, Dialog } from "../../ui";
import { CodeEditor, type CodeLanguage } from "../../ui/editor";
import { texts } from "./texts";

interface ConflictDialogProps {
  language: CodeLanguage;
  mine: string;
  theirs: string;
  busy: boolean;
  onKeepMine: () => void;
  onTakeTheirs: () => void;
  onClose: () => void;
}

export function ConflictDialog({
  language,
  mine,
  theirs,
  busy,
  onKeepMine,
  onTakeTheirs,
  onClose,
}: ConflictDialogProps): ReactNode {
  const t = useTexts(texts);
  const footer = (
    <>
      <Button onClick={onClose} data-autofocus>
        {t.keepEditing}
      </Button>
      <Button onClick={onTakeTheirs}>{t.takeTheirs}</Button>
      <Button variant="danger" busy={busy} onClick={onKeepMine}>
        {t.keepMine}
      </Button>
    </>
  );
  const version = (label: string, text: string): ReactNode => (
    <div className="field">
      <h3>{label}</h3>
      <CodeEditor label={label} language={language} value={text} height={280} />
    </div>
  );
  return (
    <Dialog wide title={t.conflict} onClose={onClose} footer={footer}>
      <p>{t.conflictHint}</p>
      <div className="definition-versions">
        {version(t.theirs, theirs)}
        {version(t.mine, mine)}
      </div>
    </Dialog>
  );
}
