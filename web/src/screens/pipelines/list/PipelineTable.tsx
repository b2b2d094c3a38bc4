import "./list.css";

import { History, Pencil, Play, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link, useNavigate } from "react-router";

import type { Summary } from "../../../api";
import { useFormat, useTexts } from "../../../i18n";
import { Badge, type Column, commonTexts, IconButton, Menu, StatusBadge, Table, useNarrow } from "../../../ui";
import { editorAddress, pipelineAddress } from "../addresses";
import { DeleteDialog } from "../DeleteDialog";
import { texts as pipelineTexts } from "../texts";
import { useLauncher } from "../useLauncher";
import { texts } from "./texts";

function Name({ pipeline: { id, name, description } }: { pipeline: Summary }): ReactNode {
  return (
    <div className="pipeline-list-name">
      <Link to={pipelineAddress(id)}>{name}</Link>
      {description && (
        <span className="muted small truncate" title={description}>
          {description}
        </span>
      )}
    </div>
  );
}

function State({ pipeline: { running, archived } }: { pipeline: Summary }): ReactNode {
  const { ready } = useTexts(texts);
  const { deleted } = useTexts(pipelineTexts);
  return running ? <StatusBadge status="running" /> : <Badge>{archived ? deleted : ready}</Badge>;
}

function LastRun({ pipeline: { id, last_run: run, archived } }: { pipeline: Summary }): ReactNode {
  const t = useTexts(texts);
  const { relative, dateTime } = useFormat();
  if (!run) return <span className="muted">{archived ? "—" : t.neverRan}</span>;
  return (
    <Link className="row pipeline-list-run" to={pipelineAddress(id, run.run_id)} title={dateTime(run.started_at)}>
      <StatusBadge status={run.status} />
      <span className="muted small">{relative(run.started_at)}</span>
    </Link>
  );
}

function Schedule({ pipeline: { schedule, timezone, schedule_error: error } }: { pipeline: Summary }): ReactNode {
  const t = useTexts(pipelineTexts);
  if (error)
    return (
      <Badge tone="danger" title={error}>
        {t.badSchedule}
      </Badge>
    );
  if (!schedule) return <span className="muted">—</span>;
  return (
    <>
      <code>{schedule}</code> <span className="muted small">{timezone}</span>
    </>
  );
}

export function PipelineTable({ pipelines }: { pipelines: Summary[] }): ReactNode {
  const t = { ...useTexts(pipelineTexts), ...useTexts(texts) };
  const common = useTexts(commonTexts);
  const { relative, dateTime } = useFormat();
  const navigate = useNavigate();
  const isNarrow = useNarrow();
  const { launch, busyId, dialog } = useLauncher();
  const [doomed, setDoomed] = useState<Summary>();
  const spare = (): void => setDoomed(undefined);

  const actions = (pipeline: Summary): ReactNode => (
    <div className="row">
      <IconButton
        icon={Play}
        size="small"
        label={t.runNamed(pipeline.name)}
        title={pipeline.running ? t.alreadyRunning : t.run}
        disabled={pipeline.running}
        busy={busyId === pipeline.id}
        onClick={() => launch({ id: pipeline.id })}
      />
      <Menu
        size="small"
        label={t.actionsOf(pipeline.name)}
        items={[
          { label: t.history, icon: History, onSelect: () => navigate(pipelineAddress(pipeline.id)) },
          { label: t.edit, icon: Pencil, onSelect: () => navigate(editorAddress(pipeline.id)) },
          { label: common.delete, icon: Trash2, danger: true, onSelect: () => setDoomed(pipeline) },
        ]}
      />
    </div>
  );
  const columns: Column<Summary>[] = [
    { header: t.name, width: "34%", cell: (row) => <Name pipeline={row} /> },
    { header: t.status, hideWhenNarrow: true, cell: (row) => <State pipeline={row} /> },
    {
      header: t.lastResult,
      cell: (row) => (isNarrow && row.running ? <State pipeline={row} /> : <LastRun pipeline={row} />),
    },
    { header: t.schedule, hideWhenNarrow: true, cell: (row) => <Schedule pipeline={row} /> },
    {
      header: t.changed,
      hideWhenNarrow: true,
      cell: (row) => (
        <span className="muted" title={dateTime(row.updated_at)}>
          {relative(row.updated_at)}
        </span>
      ),
    },
    { header: t.actions, hideHeader: true, align: "right", cell: (row) => !row.archived && actions(row) },
  ];
  return (
    <>
      <Table
        label={t.pipelines}
        columns={columns}
        rows={pipelines}
        rowKey={({ id, updated_at, archived }) => (archived ? `${id} ${updated_at}` : id)}
        onRowClick={({ id }) => navigate(pipelineAddress(id))}
      />
      {dialog}
      {doomed && <DeleteDialog pipeline={doomed} onDeleted={spare} onClose={spare} />}
    </>
  );
}
