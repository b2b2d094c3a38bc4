import { useMutation, useQuery, type UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";

import { api, ApiError, path, queryClient } from "../../api";
import { useTexts } from "../../i18n";
import { toast } from "../../ui";
import { ConflictDialog } from "../definitions/ConflictDialog";
import type { Companion } from "../definitions/DefinitionPage";
import { type FileDraft, useDraft } from "../definitions/useDraft";
import { texts } from "./texts";

export interface Script extends Companion {
  route: string;
  /** Its text, or null if the model has none. */
  saved: UseQueryResult<string | null>;
  draft: FileDraft;
  conflictDialog: ReactNode;
}

async function readScript(route: string): Promise<string | null> {
  try {
    return (await api.get<{ text: string }>(route)).text;
  } catch (error) {
    if (error instanceof ApiError && error.status === 404) return null;
    throw error;
  }
}

export function useScript(model: number): Script {
  const t = useTexts(texts);
  const route = path`/models/${model}/script`;
  const saved = useQuery({ queryKey: [route], queryFn: () => readScript(route) });
  const draft = useDraft({ text: saved.data ?? "" });
  const saving = useMutation({
    // A script has no revision, so its text is compared instead.
    async mutationFn(expected: string): Promise<"written" | "conflict"> {
      const present = await readScript(route);
      const isUnchanged = (present ?? "") === expected;
      if (isUnchanged) await api.put(route, { text: draft.fileText });
      queryClient.setQueryData([route], isUnchanged ? draft.fileText : present);
      if (!isUnchanged) return "conflict";
      draft.rebase({ text: draft.fileText });
      toast.success(t.scriptSaved);
      return "written";
    },
    onError: toast.error,
  });
  return {
    route,
    saved,
    draft,
    isDirty: draft.isDirty,
    isSaving: saving.isPending,
    save: (onSaved) => saving.mutate(draft.base.text, { onSuccess: (outcome) => outcome === "written" && onSaved() }),
    discard: draft.discard,
    conflictDialog: saving.data === "conflict" && (
      <ConflictDialog
        language="python"
        mine={draft.text}
        theirs={saved.data ?? ""}
        busy={false}
        onKeepMine={() => saving.mutate(saved.data ?? "")}
        onTakeTheirs={() => {
          draft.discard();
          saving.reset();
        }}
        onClose={saving.reset}
      />
    ),
  };
}
