import { type Id, path } from "../../api";
import type { StepKind } from "./file/outline";

export const LIST_ADDRESS = "/pipelines";
export const NEW_ADDRESS = "/pipelines/new";

export function pipelineAddress(id: Id, runId?: number): string {
  return path`/pipelines/${id}` + (runId === undefined ? "" : `?run_id=${runId}`);
}

export function editorAddress(id: Id, tab?: "yaml"): string {
  return path`/pipelines/${id}/edit` + (tab ? `?tab=${tab}` : "");
}

/** The page of what a step runs. A query has none, nor has a graph outside the folder of graphs. */
export function subjectAddress(kind: StepKind | null | undefined, subject: string | null): string | null {
  const name = kind === "graph" ? subject?.replace(/^(?:.*\/)?graphs\/([^/]+)\.grf$/, "$1") : subject;
  return !kind || kind === "compute" || !name || /[/.]/.test(name) ? null : path`/${`${kind}s`}/${name}`;
}
