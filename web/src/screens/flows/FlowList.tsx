import { Radio } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useNavigate } from "react-router";

import { useFormat, useTexts } from "../../i18n";
import { Async, Card, type Column, Empty, ErrorNotice, PageHeader, Screen, Table } from "../../ui";
import { FlowState } from "./FlowState";
import { type Flow, type FlowStep, partitionsOf, total, useFlows, usePartitions } from "./model";
import { texts } from "./texts";

function addressOf({ path }: Flow): string {
  return `/flows/view?${new URLSearchParams({ path })}`;
}

/** Without the steps that take only bad events. */
function routeOf({ steps }: Flow): string {
  const isFed = ({ name, type }: FlowStep): boolean =>
    type === "source" || steps.some(({ next }) => next.includes(name));
  const ends = (type: FlowStep["type"]): string =>
    steps
      .filter((step) => step.type === type && isFed(step))
      .map(({ target }) => target)
      .join(", ");
  return steps.length === 0 ? "—" : `${ends("source")} → ${ends("destination")}`;
}

export function FlowList(): ReactNode {
  const t = useTexts(texts);
  const format = useFormat();
  const navigate = useNavigate();
  const flows = useFlows();
  const partitions = usePartitions();
  const sum = (measure: Parameters<typeof total>[1]) => (flow: Flow) =>
    format.number(total(partitionsOf(flow, partitions.data), measure));
  const columns: Column<Flow>[] = [
    { header: t.name, cell: (flow) => <Link to={addressOf(flow)}>{flow.name ?? flow.path}</Link> },
    { header: t.state, cell: (flow) => <FlowState flow={flow} /> },
    { header: t.route, cell: (flow) => <code className="muted">{routeOf(flow)}</code>, hideWhenNarrow: true },
    { header: t.lag, cell: sum("lag"), align: "right" },
    { header: t.events, cell: sum("events"), align: "right", hideWhenNarrow: true },
    { header: t.rate, cell: sum("events_per_second"), align: "right", hideWhenNarrow: true },
    { header: t.started, cell: (flow) => format.relative(flow.last_run?.started_at), hideWhenNarrow: true },
  ];
  return (
    <Screen>
      <PageHeader title={t.flows} description={t.description} />
      <ErrorNotice error={!flows.error && partitions.error} />
      <Card flush>
        <Async
          query={flows}
          isEmpty={(flows) => flows.length === 0}
          empty={<Empty icon={Radio} title={t.noFlows} hint={t.noFlowsHint} />}
        >
          {(flows) => (
            <Table
              label={t.flows}
              columns={columns}
              rows={flows}
              rowKey={({ path }) => path}
              onRowClick={(flow) => navigate(addressOf(flow))}
            />
          )}
        </Async>
      </Card>
    </Screen>
  );
}
