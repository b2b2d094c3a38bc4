import { type ReactNode, useState } from "react";

import { api, ApiError, type Definition, isRevisionConflict, path, useSaveDefinition } from "../../api";
import { useTexts } from "../../i18n";
import { toast } from "../../ui";
import { ConflictDialog } from "./ConflictDialog";
import type { EditedKind } from "./kinds";
import { texts } from "./texts";
import { type FileDraft, useDraft } from "./useDraft";

interface Editing {
  /** The newest that is known. */
  definition: Definition;
  draft: FileDraft;
  isSaving: boolean;
  save: (onSaved?: (saved: Definition) => void) => void;
  conflictDialog: ReactNode;
}

/** The unsaved text of a definition, and its way to the server. */
export function useEditing(kind: EditedKind, loaded: Definition): Editing {
  const t = useTexts(texts);
  // A save or a conflict brings a version before the page has read it anew.
  const [learnt, setLearnt] = useState(loaded);
  const [isInConflict, setInConflict] = useState(false);
  const definition = learnt.revision > loaded.revision ? learnt : loaded;
  const draft = useDraft(definition);
  const saving = useSaveDefinition(kind);

  async function showConflict(): Promise<void> {
    setLearnt(await api.get<Definition>(path`/${kind}/${definition.id}`, { exact: true }));
    setInConflict(true);
  }

  function saveOver(revision: number | undefined, onSaved?: (saved: Definition) => void): void {
    if (saving.isPending) return;
    saving.mutate(
      { id: definition.id, text: draft.fileText, revision },
      {
        onSuccess(saved) {
          setLearnt(saved);
          setInConflict(false);
          draft.rebase(saved);
          toast.success(t.saved);
          onSaved?.(saved);
        },
        onError(error) {
          if (isRevisionConflict(error)) showConflict().catch(toast.error);
          else toast.error(error instanceof ApiError && error.status === 404 ? new Error(t.deletedMeanwhile) : error);
        },
      },
    );
  }

  return {
    definition,
    draft,
    isSaving: saving.isPending,
    save: (onSaved) => saveOver(draft.base.revision, onSaved),
    conflictDialog: isInConflict && (
      <ConflictDialog
        language={kind === "transforms" ? "sql" : "yaml"}
        mine={draft.text}
        theirs={definition.text}
        busy={saving.isPending}
        onKeepMine={() => saveOver(definition.revision)}
        onTakeTheirs={() => {
          draft.discard();
          setInConflict(false);
        }}
        onClose={() => setInConflict(false)}
      />
    ),
  };
}
