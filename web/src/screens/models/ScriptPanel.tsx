import { FileCode, Plus, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";

import { api, hasRole, useChange, useIdentity } from "../../api";
import { useTexts } from "../../i18n";
import { Async, Button, Card, commonTexts, ConfirmDialog, Empty, IconButton } from "../../ui";
import { CodeEditor } from "../../ui/editor";
import { texts } from "./texts";
import type { Script } from "./useScript";

const TEMPLATE = "def after_all(df, app, spark):\n    return df\n";

export function ScriptPanel({ file, script: { route, saved, draft } }: { file: string; script: Script }): ReactNode {
  const t = useTexts(texts);
  const common = useTexts(commonTexts);
  const isAdmin = hasRole(useIdentity(), "admin");
  const [isBegun, setBegun] = useState(false);
  const [isAsking, setAsking] = useState(false);
  const removal = useChange(() => api.delete(route));

  function begin(): void {
    setBegun(true);
    draft.setText(TEMPLATE);
  }
  function onRemoved(): void {
    draft.discard();
    setBegun(false);
    setAsking(false);
  }

  const add = isAdmin && (
    <Button icon={Plus} onClick={begin}>
      {t.addScript}
    </Button>
  );
  const actions = (
    <>
      <span className="muted small">{isAdmin ? t.trusted : t.adminsOnly}</span>
      {isAdmin && typeof saved.data === "string" && (
        <IconButton icon={Trash2} label={t.deleteScript} size="small" onClick={() => setAsking(true)} />
      )}
    </>
  );
  return (
    <Card title={file} actions={actions} flush fill className="definition-file">
      <Async
        query={saved}
        isEmpty={(text) => text === null && !isBegun && !draft.isDirty}
        empty={<Empty icon={FileCode} title={t.noScript} hint={t.scriptHint} action={add} />}
      >
        {() => (
          <CodeEditor
            label={t.script}
            language="python"
            value={draft.text}
            onChange={isAdmin ? draft.setText : undefined}
          />
        )}
      </Async>
      {isAsking && (
        <ConfirmDialog
          title={`${t.deleteScript}?`}
          confirmLabel={common.delete}
          danger
          busy={removal.isPending}
          error={removal.error}
          onConfirm={() => removal.mutate(undefined, { onSuccess: onRemoved })}
          onClose={() => setAsking(false)}
        >
          <p>{t.deleteScriptHint}</p>
        </ConfirmDialog>
      )}
    </Card>
  );
}
