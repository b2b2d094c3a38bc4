import { useQuery, type UseQueryResult } from "@tanstack/react-query";

import { api, type Run, type Step, useGet } from "../../api";

const POLL_MS = 2000;

export interface Flow {
  path: string;
  /** Null if its file cannot be read. */
  name: string | null;
  problem: string | null;
  steps: FlowStep[];
  last_run: Run | null;
}

export interface FlowStep {
  name: string;
  type: "source" | "dsl" | "aggregation" | "sql" | "destination";
  transport: "kafka" | "file" | "table" | null;
  /** Its topic, file or table. */
  target: string | null;
  code: string | null;
  next: string[];
  error: string | null;
}

/** A row of `lineal.flows`. */
export interface Partition {
  flow: string;
  topic: string;
  partition: number;
  next_offset: number;
  /** A file has none. */
  lag: number | null;
  events: number;
  events_per_second: number;
  updated_at: string;
}

export function useFlows(): UseQueryResult<Flow[]> {
  return useGet("/flows", { poll: POLL_MS });
}

/** Those of one flow, or else of all. */
export function usePartitions(flow?: string): UseQueryResult<Partition[]> {
  const statement =
    flow === undefined
      ? { sql: "SELECT * FROM lineal.flows" }
      : { sql: "SELECT * FROM lineal.flows WHERE flow = ?", params: [flow] };
  return useQuery({
    queryKey: ["lineal.flows", flow],
    queryFn: async ({ signal }) => (await api.post<{ rows: Partition[] }>("/sql", statement, { signal })).rows,
    refetchInterval: POLL_MS,
  });
}

/** The catalog also keeps the positions of topics that the flow has stopped reading, which are left out. */
export function partitionsOf(flow: Flow, all: readonly Partition[] = [], steps = flow.steps): Partition[] {
  const topics = steps.filter(({ type }) => type === "source").map(({ target }) => target);
  return all.filter((own) => own.flow === flow.name && topics.includes(own.topic));
}

/** Null if no partition has that number. */
export function total(
  partitions: readonly Partition[],
  measure: "lag" | "events" | "events_per_second",
): number | null {
  const numbers = partitions.flatMap((partition) => partition[measure] ?? []);
  return numbers.length === 0 ? null : numbers.reduce((sum, number) => sum + number);
}

export function stepRun({ last_run }: Flow, { name }: FlowStep): Step | undefined {
  return last_run?.steps.find((step) => step.name === name);
}

/** As the history does, it counts what a source reads, what a destination writes, and what any step rejects. */
export function stepCounts(flow: Flow, step: FlowStep): { read?: number; written?: number; rejected?: number } {
  const run = stepRun(flow, step);
  return {
    read: step.type === "source" ? run?.rows_read : undefined,
    written: step.type === "destination" ? run?.rows : undefined,
    rejected: run?.rows_rejected,
  };
}
