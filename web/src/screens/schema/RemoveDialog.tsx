import type { ReactNode } from "react";

import { api, path, useChange } from "../../api";
import { useTexts } from "../../i18n";
import { ConfirmDialog, toast } from "../../ui";
import { type Relationship, relationshipText } from "./model";
import { texts } from "./texts";

interface RemoveDialogProps {
  relationship: Relationship;
  onRemoved: () => void;
  onClose: () => void;
}

export function RemoveDialog({ relationship, onRemoved, onClose }: RemoveDialogProps): ReactNode {
  const t = useTexts(texts);
  const remove = useChange(() => api.delete(path`/relationships/${relationship.id ?? ""}`));

  function onSuccess(): void {
    toast.success(t.removed);
    onRemoved();
    onClose();
  }

  return (
    <ConfirmDialog
      title={t.removeTitle}
      confirmLabel={t.remove}
      danger
      busy={remove.isPending}
      error={remove.error}
      onConfirm={() => remove.mutate(undefined, { onSuccess })}
      onClose={onClose}
    >
      <p className="schema-direction mono">{relationshipText(relationship)}</p>
      <p className="muted">{t.onlyMetadata}</p>
    </ConfirmDialog>
  );
}
