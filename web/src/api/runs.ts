import type { UseMutationResult, UseQueryResult } from "@tanstack/react-query";
import { useEffect } from "react";

import { api, path } from "./client";
import { readEvents } from "./events";
import { queryClient, refresh, useChange, useGet } from "./queries";
import type {
  Direction,
  Id,
  JsonObject,
  Kind,
  Page,
  Period,
  Run,
  RunSummary,
  Status,
  Step,
  StepRun,
  Trigger,
} from "./types";

export type RunFilter = {
  status?: readonly Status[];
  trigger?: readonly Trigger[];
  period?: Period;
  from?: string;
  to?: string;
  sort?: "started_at" | "duration";
  direction?: Direction;
  page?: number;
  page_size?: number;
};

export interface Start {
  id: Id;
  params?: JsonObject;
  full_refresh?: boolean;
}

export interface Retry {
  id: Id;
  runId: number;
  params?: JsonObject;
  resume?: boolean;
}

const AT_ONCE = { query: { async: true }, exact: true };

export function isActive(status: Status | undefined): boolean {
  return status === "running" || status === "pending";
}

export function useRunHistory<
  K extends Exclude<Kind, "graphs">,
  Item extends RunSummary = K extends "pipelines" ? RunSummary : StepRun,
>(kind: K, id: Id | undefined, filter: RunFilter = {}): UseQueryResult<Page<Item>> {
  return useGet<Page<Item>>(id === undefined ? null : path`/${kind}/${id}/runs`, {
    query: filter,
    exact: true,
    keepPrevious: true,
    poll: (page) => (page?.items.some((run) => isActive(run.status)) ? 1000 : 5000),
  });
}

/** Follows a run until it ends. Given a pipeline, a run of anything else is not found. */
export function useRun(runId: number | null | undefined, pipeline?: Id): UseQueryResult<Run> {
  const runs = pipeline === undefined ? "/runs" : path`/pipelines/${pipeline}/run-history`;
  const route = runId == null ? null : `${runs}/${runId}`;
  // The polling takes over if the stream of events breaks.
  const run = useGet<Run>(route, { exact: true, poll: (run) => isActive(run?.status) && 3000 });
  const isLive = isActive(run.data?.status);

  useEffect(() => {
    if (!isLive) return;
    const stop = new AbortController();
    const update = (change: (run: Run) => Run): void => {
      queryClient.setQueriesData<Run>({ queryKey: [route] }, (run) => run && change(run));
    };
    readEvents(
      `/runs/${runId}/events`,
      ({ event, data }) => {
        if (event === "step") update((run) => withStep(run, data as Step));
        if (event === "end") {
          update(() => data as Run);
          refresh();
        }
      },
      { signal: stop.signal, exact: true },
    ).catch(() => undefined);
    return () => stop.abort();
  }, [isLive, route, runId]);

  return run;
}

function withStep(run: Run, step: Step): Run {
  const position = run.steps.findIndex(({ name }) => name === step.name);
  return { ...run, steps: position < 0 ? [...run.steps, step] : run.steps.with(position, step) };
}

/** It answers as soon as the run has its number, for `useRun` to follow. */
export function useStartRun(kind: Kind): UseMutationResult<Run, Error, Start> {
  return useChange(({ id, ...start }: Start) => api.post<Run>(path`/${kind}/${id}/run`, start, AT_ONCE));
}

export function useRetryRun(): UseMutationResult<Run, Error, Retry> {
  return useChange(({ id, runId, ...retry }: Retry) =>
    api.post<Run>(path`/pipelines/${id}/run-history/${runId}/retry`, { ...retry, confirm: true }, AT_ONCE),
  );
}

export function useCancelRun(): UseMutationResult<Run, Error, number> {
  return useChange((runId: number) => api.post<Run>(`/runs/${runId}/cancel`));
}
