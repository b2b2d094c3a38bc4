import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useNavigate } from "react-router";

import { api, type Definition, isRevisionConflict, path, queryClient, useSaveDefinition } from "../../../api";
import { useTexts } from "../../../i18n";
import { toast, UNGUARDED } from "../../../ui";
import { pipelineAddress } from "../addresses";
import { texts } from "./texts";

interface Attempt {
  /** The version that it may replace. */
  over: Definition | undefined;
  name: string;
  text: string;
}

interface Saving {
  save: (attempt: Attempt) => void;
  isSaving: boolean;
  /** The version that someone else has saved meanwhile. */
  rival: Definition | undefined;
  dismissRival: () => void;
}

/** A save that succeeds leads to the pipeline's page. */
export function useSave(onRefused: (error: unknown) => void): Saving {
  const t = useTexts(texts);
  const navigate = useNavigate();
  const write = useSaveDefinition("pipelines");
  const [rival, setRival] = useState<Definition>();

  const saving = useMutation({
    async mutationFn({ over, name, text }: Attempt) {
      try {
        return await write.mutateAsync({ id: over?.id, revision: over?.revision, name, text });
      } catch (error) {
        if (!over || !isRevisionConflict(error)) throw error;
        setRival(await api.get<Definition>(path`/pipelines/${over.id}`));
        return null;
      }
    },
  });

  function onSuccess(saved: Definition | null): void {
    if (!saved) return;
    // Or the page would first show the old version.
    queryClient.setQueriesData({ queryKey: [`/pipelines/${saved.id}`] }, saved);
    toast.success(t.saved(saved.name));
    void navigate(pipelineAddress(saved.id), UNGUARDED);
  }

  return {
    save: (attempt) => saving.mutate(attempt, { onSuccess, onError: onRefused }),
    isSaving: saving.isPending,
    rival,
    dismissRival: () => setRival(undefined),
  };
}
