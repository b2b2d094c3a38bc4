import { History } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";

import { isActive, path, type StepRun, type Summary, useRunHistory, valueText } from "../../api";
import { useFormat, useTexts } from "../../i18n";
import { Async, Card, type Column, Empty, Pager, param, StatusBadge, Table, useQueryState } from "../../ui";
import type { EditedKind } from "./kinds";
import { CancelRunButton } from "./RunOutcome";
import { texts } from "./texts";

const PARAMS = { history_page: param.integer(1) };

export function RunHistory({ kind, summary }: { kind: EditedKind; summary: Summary }): ReactNode {
  const t = useTexts(texts);
  const format = useFormat();
  const [{ history_page: page }, update] = useQueryState(PARAMS);
  const history = useRunHistory(kind, summary.id, { page });
  const columns: Column<StepRun>[] = [
    { header: t.runNumber, width: 70, hideWhenNarrow: true, cell: (run) => `#${run.run_id}` },
    {
      header: t.status,
      width: 150,
      cell: (run) => (
        <div className="row">
          <StatusBadge status={run.status} />
          {isActive(run.status) && !run.pipeline && <CancelRunButton runId={run.run_id} />}
        </div>
      ),
    },
    { header: t.started, cell: (run) => format.dateTime(run.started_at) },
    { header: t.duration, align: "right", hideWhenNarrow: true, cell: (run) => format.duration(run.duration_ms) },
    { header: t.rows, align: "right", cell: (run) => format.number(run.status === "success" ? run.rows : null) },
    { header: t.startedBy, hideWhenNarrow: true, cell: (run) => <Starter run={run} /> },
  ];
  return (
    <Card flush footer={<Pager page={history.data} onChange={(page) => update({ history_page: page })} />}>
      <Async query={history} isEmpty={({ total }) => total === 0} empty={<Empty icon={History} title={t.noRuns} />}>
        {({ items }) => (
          <Table
            label={t.historyOf(summary.name)}
            columns={columns}
            rows={items}
            rowKey={(run) => `${run.run_id} ${run.started_at}`}
            below={(run) => run.error && <pre className="definition-run-error">{run.error}</pre>}
          />
        )}
      </Async>
    </Card>
  );
}

function Starter({ run }: { run: StepRun }): ReactNode {
  const t = useTexts(texts);
  const params = Object.entries(run.params).map(([name, value]) => `${name} = ${valueText(value)}`);
  return (
    <div className="definition-cell">
      <span>
        {run.trigger === "cron" ? t.schedule : (run.started_by ?? t.commandLine)}
        {run.pipeline && (
          <>
            {" · "}
            <Link to={path`/pipelines/${run.pipeline}?run_id=${run.run_id}`}>{run.pipeline}</Link>
          </>
        )}
      </span>
      {params.length > 0 && <code className="muted">{params.join(", ")}</code>}
    </div>
  );
}
