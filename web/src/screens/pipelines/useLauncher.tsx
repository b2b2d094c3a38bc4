import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";

import { api, type Definition, type Id, path, type Run, useStartRun } from "../../api";
import { useTexts } from "../../i18n";
import { toast } from "../../ui";
import { type Param, readOutline } from "./file/outline";
import { RunDialog } from "./RunDialog";
import { texts } from "./texts";

interface Launch {
  id: Id;
  /** Opens the dialog even if there are no parameters. */
  withOptions?: boolean;
}

export interface Launcher {
  launch: (launch: Launch) => void;
  /** The pipeline that is being started. */
  busyId: Id | undefined;
  dialog: ReactNode;
}

/** Starts a pipeline at once, or first asks for the parameters that its file has now. */
export function useLauncher(onStarted?: (run: Run) => void): Launcher {
  const t = useTexts(texts);
  const start = useStartRun("pipelines");
  const [asked, setAsked] = useState<{ pipeline: Definition; params: Param[] }>();

  function announce(run: Run): void {
    setAsked(undefined);
    toast.info(t.started(run.run_id));
    onStarted?.(run);
  }

  const launching = useMutation({
    async mutationFn({ id, withOptions }: Launch) {
      const pipeline = await api.get<Definition>(path`/pipelines/${id}`);
      const params = readOutline(pipeline.text)?.params ?? [];
      if (withOptions || params.length > 0) setAsked({ pipeline, params });
      else announce(await start.mutateAsync({ id }));
    },
    onError: toast.error,
  });

  return {
    launch: launching.mutate,
    busyId: launching.isPending ? launching.variables.id : undefined,
    dialog: asked && <RunDialog {...asked} onStarted={announce} onClose={() => setAsked(undefined)} />,
  };
}
