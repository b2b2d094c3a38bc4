import type { UseQueryResult } from "@tanstack/react-query";
import { useEffect, useEffectEvent } from "react";

import { isActive, refresh, type Run, useRun } from "../../api";

/** Reads the page anew at the run's end, also if the run is over before it is first seen. */
export function useFollowedRun(runId: number | null, onEnd?: (run: Run) => void): UseQueryResult<Run> {
  const run = useRun(runId);
  const endedId = run.data && !isActive(run.data.status) ? run.data.run_id : null;
  const announce = useEffectEvent(() => run.data && onEnd?.(run.data));
  useEffect(() => {
    if (endedId === null) return;
    refresh();
    announce();
  }, [endedId]);
  return run;
}
