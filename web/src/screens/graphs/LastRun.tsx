import { History } from "lucide-react";
import type { ReactNode } from "react";

import { useFormat, useTexts } from "../../i18n";
import { Card, type Column, Empty, StatusBadge, Table } from "../../ui";
import { type GraphRun, type PhaseCounts, phaseNumber } from "./model";
import { texts } from "./texts";

export function LastRun({ run, changedAt }: { run: GraphRun | null; changedAt?: string }): ReactNode {
  const t = useTexts(texts);
  const format = useFormat();
  if (!run) {
    return (
      <Card flush>
        <Empty icon={History} title={t.neverRun} hint={t.neverRunHint} />
      </Card>
    );
  }
  const columns: Column<PhaseCounts>[] = [
    { header: t.phase, cell: phaseNumber },
    { header: t.status, cell: ({ status }) => <StatusBadge status={status} /> },
    { header: t.read, cell: (phase) => format.number(phase.rows_read), align: "right" },
    { header: t.written, cell: (phase) => format.number(phase.rows_written), align: "right" },
    { header: t.rejected, cell: (phase) => format.number(phase.rows_rejected), align: "right" },
    { header: t.duration, cell: (phase) => format.duration(phase.duration_ms), align: "right", hideWhenNarrow: true },
  ];
  const isStale = changedAt !== undefined && new Date(changedAt) > new Date(run.ended_at);
  return (
    <Card
      flush
      title={t.lastRun}
      actions={<span className="muted small">{format.dateTime(run.ended_at)}</span>}
      footer={isStale && <span className="muted small">{t.stale}</span>}
    >
      <Table label={t.phases} columns={columns} rows={run.phases} rowKey={({ name }) => name} />
    </Card>
  );
}
