import type { ReactNode } from "react";

import { useTexts } from "../../../i18n";
import { Button, Dialog, Field } from "../../../ui";
import { CodeEditor } from "../../../ui/editor";
import { texts } from "./texts";

interface ConflictDialogProps {
  theirs: string;
  yours: string;
  onTakeTheirs: () => void;
  onOverwrite: () => void;
  onClose: () => void;
}

export function ConflictDialog({ onTakeTheirs, onOverwrite, onClose, ...versions }: ConflictDialogProps): ReactNode {
  const t = useTexts(texts);
  const footer = (
    <>
      <Button onClick={onClose} data-autofocus>
        {t.keepEditing}
      </Button>
      <Button onClick={onTakeTheirs}>{t.takeTheirs}</Button>
      <Button variant="danger" onClick={onOverwrite}>
        {t.overwrite}
      </Button>
    </>
  );
  return (
    <Dialog wide title={t.conflict} onClose={onClose} footer={footer}>
      <p>{t.conflictHint}</p>
      <div className="pipeline-versions">
        {(["theirs", "yours"] as const).map((whose) => (
          <Field key={whose} label={t[whose]}>
            <CodeEditor label={t[whose]} language="yaml" height={300} value={versions[whose]} />
          </Field>
        ))}
      </div>
    </Dialog>
  );
}
