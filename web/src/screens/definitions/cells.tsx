import { TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";

import { isActive, type Summary } from "../../api";
import { useFormat, useTexts } from "../../i18n";
import { Badge, StatusBadge } from "../../ui";
import { type EditedKind, lineageOf, pageOf } from "./kinds";
import { texts } from "./texts";

export function isRunning(summary: Summary): boolean {
  return summary.running || isActive(summary.last_run?.status);
}

export function NameCell({ kind, summary }: { kind: EditedKind; summary: Summary }): ReactNode {
  return (
    <div className="definition-cell">
      <Link className="definition-name" to={pageOf(kind, summary)}>
        {summary.name}
      </Link>
      {summary.description && (
        <span className="definition-note muted" title={summary.description}>
          {summary.description}
        </span>
      )}
    </div>
  );
}

export function TableCell({ summary: { table } }: { summary: Summary }): ReactNode {
  const t = useTexts(texts);
  if (!table) return <span className="muted">—</span>;
  return (
    <div className="definition-cell">
      <Link className="mono" to={lineageOf(table)} title={t.lineage}>
        {table}
      </Link>
    </div>
  );
}

export function ScheduleCell({ summary }: { summary: Summary }): ReactNode {
  const t = useTexts(texts);
  if (summary.schedule_error)
    return (
      <Badge tone="danger" icon={TriangleAlert} title={summary.schedule_error}>
        {t.badSchedule}
      </Badge>
    );
  if (!summary.schedule) return <span className="muted">—</span>;
  return (
    <div className="definition-cell">
      <code>{summary.schedule}</code>
      {summary.timezone && <span className="definition-note muted">{summary.timezone}</span>}
    </div>
  );
}

export function LastRunCell({ summary }: { summary: Summary }): ReactNode {
  const t = useTexts(texts);
  const format = useFormat();
  const run = summary.last_run;
  if (isRunning(summary)) return <StatusBadge status="running" />;
  if (!run) return <span className="muted">{t.neverRun}</span>;
  return (
    <div className="row definition-last-run" title={run.error ?? undefined}>
      <StatusBadge status={run.status} />
      <time className="muted small" dateTime={run.started_at} title={format.dateTime(run.started_at)}>
        {format.relative(run.started_at)}
      </time>
    </div>
  );
}
