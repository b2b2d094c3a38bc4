import type { ExactNumber } from "./exact";

export type Json = null | boolean | number | ExactNumber | string | Json[] | JsonObject;
export interface JsonObject {
  [name: string]: Json;
}

export const STATUSES = ["success", "failed", "running", "pending", "skipped", "cancelled"] as const;
export const TRIGGERS = ["manual", "api", "cron"] as const;
export const PERIODS = ["all", "today", "7d", "30d"] as const;

export type Status = (typeof STATUSES)[number];
export type Trigger = (typeof TRIGGERS)[number];
export type Period = (typeof PERIODS)[number];
export type Direction = "asc" | "desc";
export type Kind = "transforms" | "models" | "pipelines" | "graphs";
export type Role = "reader" | "analyst" | "admin";
/** A definition's number or its name. */
export type Id = number | string;

export interface Identity {
  name: string;
  role: Role;
  grants: string[];
}

export interface Page<T> {
  items: T[];
  total: number;
  page: number;
  page_size: number;
}

export interface Summary {
  id: number;
  name: string;
  kind: string;
  description: string | null;
  owner: string | null;
  path: string | null;
  revision: number;
  created_at: string;
  updated_at: string;
  archived: boolean;
  running: boolean;
  schedule: string | null;
  timezone: string | null;
  schedule_error: string | null;
  /** What a transform or a model writes. */
  table: string | null;
  /** Only in a list. */
  last_run: RunSummary | null;
}

export interface Definition extends Summary {
  text: string;
  /** Null if the text cannot be read as settings. */
  definition: JsonObject | null;
  next_ticks: string[];
  /** Of a pipeline that compiles. */
  edges: PipelineEdge[] | null;
  warnings: string[];
}

export interface PipelineEdge {
  from: string;
  to: string;
  /** The codes that pass. None lets all pass. */
  branch: number[];
  origin: "manual" | "found";
}

export interface RunSummary {
  run_id: number;
  name: string;
  status: Status;
  trigger: Trigger;
  started_by: string | null;
  params: JsonObject;
  retry_of: number | null;
  started_at: string;
  ended_at: string | null;
  duration_ms: number | null;
  error: string | null;
}

/** What one transform or model did in a run. */
export interface StepRun extends RunSummary {
  rows: number;
  pipeline: string | null;
}

export interface Run extends RunSummary {
  rows: number;
  context: JsonObject;
  steps: Step[];
  notification: string | null;
  table_ref: string | null;
  warnings: string[];
}

export interface Step {
  name: string;
  kind: "transform" | "model" | "graph" | "compute" | null;
  subject: string | null;
  status: Status;
  reason: string | null;
  branch: number | null;
  attempts: number | null;
  rows: number;
  rows_read: number;
  rows_rejected: number;
  started_at: string | null;
  duration_ms: number | null;
}

export interface SqlColumn {
  name: string;
  type: string;
}

export interface SqlResult {
  columns: SqlColumn[];
  rows: JsonObject[];
  /** Whether there were more rows than the limit. */
  truncated: boolean;
  rows_written: number | null;
  warnings: string[];
}
