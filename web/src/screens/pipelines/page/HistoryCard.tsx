import { History, SearchX } from "lucide-react";
import type { ReactNode } from "react";

import { type Id, type RunSummary, useRunHistory } from "../../../api";
import { useFormat, useTexts } from "../../../i18n";
import { Async, Button, Card, type Column, Empty, Pager, StatusBadge, Table } from "../../../ui";
import { texts as pipelineTexts } from "../texts";
import { HistoryFilters } from "./HistoryFilters";
import { texts } from "./texts";
import { filterOf, isFiltered, type View } from "./view";

interface HistoryCardProps {
  id: Id;
  view: View;
  onChange: (change: Partial<View>) => void;
  onOpen: (runId: number) => void;
}

export function HistoryCard({ id, view, onChange, onOpen }: HistoryCardProps): ReactNode {
  const t = { ...useTexts(pipelineTexts), ...useTexts(texts) };
  const { dateTime, duration, number } = useFormat();
  const runs = useRunHistory("pipelines", id, filterOf(view));
  const narrow = (change: Partial<View>): void => onChange({ ...change, page: 1 });

  const opener = ({ run_id }: RunSummary): ReactNode => (
    <Button
      size="small"
      variant="ghost"
      className="pipeline-run-number"
      aria-label={t.detailsOf(run_id)}
      title={t.details}
      onClick={() => onOpen(run_id)}
    >
      #{run_id}
    </Button>
  );
  const all: Column<RunSummary, View["sort"]>[] = [
    { header: t.runColumn, width: 1, cell: opener },
    { header: t.status, cell: (run) => <StatusBadge status={run.status} /> },
    { header: t.trigger, hideWhenNarrow: true, cell: (run) => t[run.trigger] },
    { header: t.start, sort: "started_at", firstDirection: "desc", cell: (run) => dateTime(run.started_at) },
    { header: t.end, hideWhenNarrow: true, cell: (run) => dateTime(run.ended_at) },
    {
      header: t.duration,
      sort: "duration",
      firstDirection: "desc",
      align: "right",
      cell: (run) => duration(run.duration_ms),
    },
  ];
  // The open panel takes that column's room.
  const columns = all.filter(({ header }) => view.run_id === null || header !== t.end);

  return (
    <Card
      title={t.history}
      flush
      className="pipeline-history"
      actions={runs.data && <span className="muted small">{t.found(number(runs.data.total))}</span>}
      footer={<Pager page={runs.data} onChange={(page) => onChange({ page })} />}
    >
      <HistoryFilters view={view} onChange={narrow} />
      <Async
        query={runs}
        isEmpty={({ total }) => total === 0}
        empty={
          isFiltered(view) ? <Empty icon={SearchX} title={t.noMatch} /> : <Empty icon={History} title={t.neverRan} />
        }
      >
        {({ items }) => (
          <Table
            label={t.history}
            columns={columns}
            rows={items}
            rowKey={(run) => run.run_id}
            order={view}
            onSort={narrow}
            onRowClick={(run) => onOpen(run.run_id)}
            isSelected={(run) => run.run_id === view.run_id}
          />
        )}
      </Async>
    </Card>
  );
}
