import { type ReactNode, useState } from "react";

import { api, type Definition, fieldErrors, path, type Summary, useChange, useDeleteDefinition } from "../../api";
import { useTexts } from "../../i18n";
import { Button, commonTexts, ConfirmDialog, Dialog, ErrorNotice, Field, Input } from "../../ui";
import type { EditedKind, Flavor } from "./kinds";
import { texts } from "./texts";

interface RenameDialogProps {
  kind: EditedKind;
  summary: Summary;
  onRenamed: (renamed: Definition) => void;
  onClose: () => void;
}

export function RenameDialog({ kind, summary, onRenamed, onClose }: RenameDialogProps): ReactNode {
  const t = useTexts(texts);
  const common = useTexts(commonTexts);
  const [name, setName] = useState(summary.name);
  const rename = useChange(async (): Promise<Definition> => {
    const route = path`/${kind}/${summary.id}`;
    const { text, revision } = await api.get<Definition>(route);
    return api.put(route, { name: name.trim(), text, revision });
  });
  const errors = fieldErrors(rename.error, "name");
  const footer = (
    <>
      <Button onClick={onClose}>{common.cancel}</Button>
      <Button type="submit" variant="primary" busy={rename.isPending} disabled={name.trim() === summary.name}>
        {t.rename}
      </Button>
    </>
  );
  return (
    <Dialog
      title={t.renameNamed(summary.name)}
      onClose={onClose}
      onSubmit={() => rename.mutate(undefined, { onSuccess: onRenamed })}
      footer={footer}
    >
      <Field label={t.name} hint={t.renameHint} errors={errors}>
        <Input value={name} onChange={({ target }) => setName(target.value)} />
      </Field>
      {errors.length === 0 && <ErrorNotice error={rename.error} />}
    </Dialog>
  );
}

interface DeleteDialogProps {
  flavor: Flavor;
  summary: Summary;
  onDeleted: (nothing: null) => void;
  onClose: () => void;
}

export function DeleteDialog({ flavor, summary, onDeleted, onClose }: DeleteDialogProps): ReactNode {
  const t = useTexts(texts);
  const common = useTexts(commonTexts);
  const removal = useDeleteDefinition(flavor.kind);
  return (
    <ConfirmDialog
      title={t.deleteNamed(summary.name)}
      confirmLabel={common.delete}
      danger
      busy={removal.isPending}
      error={removal.error}
      onConfirm={() => removal.mutate(summary.id, { onSuccess: onDeleted })}
      onClose={onClose}
    >
      <p>{flavor.words.deleteHint}</p>
    </ConfirmDialog>
  );
}
