import type { UseQueryResult } from "@tanstack/react-query";
import { History } from "lucide-react";
import type { ReactNode } from "react";

import { useFormat, useTexts } from "../../i18n";
import { Async, Badge, Card, type Column, Empty, Table } from "../../ui";
import { type Flow, type Partition, partitionsOf, total } from "./model";
import { texts } from "./texts";

export function Positions({ flow, query }: { flow: Flow; query: UseQueryResult<Partition[]> }): ReactNode {
  const t = useTexts(texts);
  const format = useFormat();
  const partitions = partitionsOf(flow, query.data);
  const lag = total(partitions, "lag");
  const latest = partitions
    .map((own) => own.updated_at)
    .sort()
    .at(-1);
  const columns: Column<Partition>[] = [
    { header: t.source, cell: (own) => own.topic },
    { header: t.partition, cell: (own) => own.partition, align: "right" },
    { header: t.position, cell: (own) => format.number(own.next_offset), align: "right" },
    { header: t.lag, cell: (own) => format.number(own.lag), align: "right" },
    { header: t.rate, cell: (own) => format.number(own.events_per_second), align: "right" },
  ];
  const footer = latest && (
    <span className="muted small">
      {t.asOf(format.dateTime(latest))} {partitions.some((own) => own.lag === null) && t.fileHasNoLag}
    </span>
  );
  return (
    <Card
      flush
      title={t.positions}
      actions={lag !== null && <Badge tone={lag > 0 ? "warning" : "success"}>{t.countLag(format.number(lag))}</Badge>}
      footer={footer}
    >
      <Async
        query={query}
        isEmpty={() => partitions.length === 0}
        empty={<Empty icon={History} title={t.noPositions} />}
      >
        {() => (
          <Table
            label={t.positions}
            columns={columns}
            rows={partitions}
            rowKey={(own) => `${own.partition} ${own.topic}`}
          />
        )}
      </Async>
    </Card>
  );
}
