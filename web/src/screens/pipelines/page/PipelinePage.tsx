import "./page.css";

import type { ReactNode } from "react";
import { useParams } from "react-router";

import { ApiError, type Definition, type Id, useDefinition, useRun, useRunHistory } from "../../../api";
import { Async, Loading, Notice, Screen, useQueryState } from "../../../ui";
import { DagCard } from "./DagCard";
import { HistoryCard } from "./HistoryCard";
import { PipelineHeader } from "./PipelineHeader";
import { RunPanel } from "./RunPanel";
import { PAGE_PARAMS } from "./view";

function useLatestRunId(id: Id, status?: ["running", "pending"]): number | undefined {
  return useRunHistory("pipelines", id, { status, page_size: 1 }).data?.items[0]?.run_id;
}

function Overview({ pipeline }: { pipeline: Definition }): ReactNode {
  const [view, setView] = useQueryState(PAGE_PARAMS);
  const activeRunId = useLatestRunId(pipeline.id, ["running", "pending"]);
  const latestRunId = useLatestRunId(pipeline.id);
  const run = useRun(view.run_id ?? activeRunId ?? latestRunId, pipeline.id);
  const open = (run_id: number | null, step = ""): void => setView({ run_id, step }, { replace: true });

  return (
    <div className="pipeline-page">
      <Screen>
        <PipelineHeader pipeline={pipeline} activeRunId={activeRunId} onStarted={() => open(null)} />
        {pipeline.warnings.length > 0 && <Notice tone="warning">{pipeline.warnings.join("\n")}</Notice>}
        <DagCard pipeline={pipeline} run={run.data} selectedStep={view.step} onOpen={open} />
        <HistoryCard id={pipeline.id} view={view} onChange={setView} onOpen={open} />
      </Screen>
      {view.run_id !== null && (
        <RunPanel
          key={view.run_id}
          pipeline={pipeline}
          runId={view.run_id}
          run={run}
          selectedStep={view.step}
          onOpen={open}
          onClose={() => open(null)}
        />
      )}
    </div>
  );
}

/** The link in a failure's email outlives its pipeline, so a deleted one is shown too. */
export function PipelinePage(): ReactNode {
  const { id } = useParams();
  const present = useDefinition("pipelines", id);
  const isGone = present.error instanceof ApiError && present.error.status === 404;
  const deleted = useDefinition("pipelines", isGone ? id : undefined, true);
  if (isGone && deleted.isPending) return <Loading />;
  return (
    <Async query={isGone && deleted.data ? deleted : present}>
      {(pipeline) => <Overview key={pipeline.id} pipeline={pipeline} />}
    </Async>
  );
}
