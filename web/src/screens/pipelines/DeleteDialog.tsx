import type { ReactNode } from "react";

import { type Summary, useDeleteDefinition } from "../../api";
import { useTexts } from "../../i18n";
import { commonTexts, ConfirmDialog, toast } from "../../ui";
import { texts } from "./texts";

interface DeleteDialogProps {
  pipeline: Summary;
  onDeleted: () => void;
  onClose: () => void;
}

export function DeleteDialog({ pipeline: { id, name }, onDeleted, onClose }: DeleteDialogProps): ReactNode {
  const t = useTexts(texts);
  const common = useTexts(commonTexts);
  const remove = useDeleteDefinition("pipelines");
  function onSuccess(): void {
    toast.success(t.wasDeleted(name));
    onDeleted();
  }
  return (
    <ConfirmDialog
      title={t.deleteTitle(name)}
      confirmLabel={common.delete}
      danger
      busy={remove.isPending}
      error={remove.error}
      onConfirm={() => remove.mutate(id, { onSuccess })}
      onClose={onClose}
    >
      {t.deleteHint}
    </ConfirmDialog>
  );
}
