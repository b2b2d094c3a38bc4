import { type KeyboardEvent, type ReactNode, useRef, useState } from "react";

import { api, path, useChange } from "../../api";
import { useTexts } from "../../i18n";
import {
  Button,
  commonTexts,
  ConfirmDialog,
  Dialog,
  ErrorNotice,
  Field,
  Input,
  Notice,
  TextArea,
  toast,
} from "../../ui";
import { texts } from "./texts";

interface SecretDialogProps {
  model?: number;
  /** Of the one to replace. */
  name?: string;
  taken: readonly string[];
  onClose: () => void;
}

/** A line break that is typed by habit would become an unseen part of the value. */
function submitAtEnter(event: KeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key !== "Enter" || event.shiftKey) return;
  event.preventDefault();
  event.currentTarget.form?.requestSubmit();
}

export function SecretDialog({ model, name: replaced, taken, onClose }: SecretDialogProps): ReactNode {
  const t = useTexts(texts);
  const common = useTexts(commonTexts);
  const [typed, setTyped] = useState("");
  const name = replaced ?? typed.trim();
  // The value stays in its control, out of the page's state and the cache of requests, and goes with the dialog.
  const value = useRef<HTMLTextAreaElement>(null);
  const saving = useChange(() => api.put(path`/vault/${name}`, { value: value.current?.value }, { query: { model } }));
  const isTaken = taken.includes(name);

  function onSuccess(): void {
    toast.success(t.saved(name));
    onClose();
  }

  const footer = (
    <>
      <Button onClick={onClose}>{common.cancel}</Button>
      <Button type="submit" variant="primary" busy={saving.isPending}>
        {isTaken ? t.replace : common.save}
      </Button>
    </>
  );
  return (
    <Dialog
      title={replaced ? t.replaceNamed(replaced) : t.add}
      onClose={onClose}
      onSubmit={() => saving.mutate(undefined, { onSuccess })}
      footer={footer}
    >
      {!replaced && (
        <Field label={t.name}>
          <Input
            required
            pattern=".*[^\s.].*"
            autoComplete="off"
            value={typed}
            onChange={({ target }) => setTyped(target.value)}
          />
        </Field>
      )}
      {!replaced && isTaken && <Notice tone="warning">{t.taken}</Notice>}
      {/* A password field would drop the line breaks of a key, and the browser would offer to remember it. */}
      <Field label={t.value} hint={t.valueHint}>
        <TextArea
          ref={value}
          className="vault-value"
          required
          autoComplete="off"
          autoCapitalize="off"
          autoCorrect="off"
          spellCheck={false}
          onKeyDown={submitAtEnter}
        />
      </Field>
      <ErrorNotice error={saving.error} />
    </Dialog>
  );
}

export function DeleteSecretDialog({
  model,
  name,
  onClose,
}: {
  model?: number;
  name: string;
  onClose: () => void;
}): ReactNode {
  const t = useTexts(texts);
  const common = useTexts(commonTexts);
  const removal = useChange(() => api.delete(path`/vault/${name}`, { query: { model } }));
  return (
    <ConfirmDialog
      title={`${t.deleteNamed(name)}?`}
      confirmLabel={common.delete}
      danger
      busy={removal.isPending}
      error={removal.error}
      onConfirm={() => removal.mutate(undefined, { onSuccess: onClose })}
      onClose={onClose}
    >
      <p>{t.deleteHint}</p>
    </ConfirmDialog>
  );
}
