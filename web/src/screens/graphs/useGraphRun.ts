import { useEffect } from "react";

import { isActive, refresh, useCancelRun, useRun, useStartRun } from "../../api";
import { toast } from "../../ui";

export interface GraphRunner {
  start: (params?: Record<string, string>) => void;
  /** Only while a run that was started here goes on. */
  cancel?: () => void;
  isBusy: boolean;
  /** Why the run did not start, or how it failed. */
  failure: unknown;
}

export function useGraphRun(id: string): GraphRunner {
  const start = useStartRun("graphs");
  const cancel = useCancelRun();
  const followed = useRun(start.data?.run_id);
  const run = followed.data ?? start.data;
  const isRunning = isActive(run?.status);
  const endedRun = run && !isRunning ? run.run_id : undefined;

  // A short run may end before its events are followed, and its counts must be read all the same.
  useEffect(() => {
    if (endedRun !== undefined) refresh();
  }, [endedRun]);

  return {
    start: (params) => start.mutate({ id, params }),
    cancel: run && isRunning ? () => cancel.mutate(run.run_id, { onError: toast.error }) : undefined,
    isBusy: start.isPending || isRunning,
    failure: start.error ?? followed.error ?? run?.error,
  };
}
