import { Network, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useNavigate } from "react-router";

import { path, type Summary, useDefinitions, useGet } from "../../api";
import { useFormat, useTexts } from "../../i18n";
import {
  Async,
  Badge,
  Card,
  type Column,
  Empty,
  PageHeader,
  Pager,
  param,
  Screen,
  SearchBox,
  StatusBadge,
  Table,
  Toolbar,
  useQueryState,
} from "../../ui";
import { type Diagram, runStatus } from "./model";
import { texts } from "./texts";

const ADDRESS = { search: param.text(), page: param.integer(1) };

function addressOf({ name }: Summary): string {
  return path`/graphs/${name}`;
}

/** Only a graph's diagram tells of its last run and its problem. */
function State({ graph }: { graph: Summary }): ReactNode {
  const t = useTexts(texts);
  const format = useFormat();
  const { data, error } = useGet<Diagram>(path`/graphs/${graph.name}/diagram`);
  if (graph.running) return <StatusBadge status="running" />;
  if (!data)
    return (
      <span className="muted" title={error?.message}>
        {error ? t.unknown : "…"}
      </span>
    );
  return (
    <div className="row">
      {data.last_run && <StatusBadge status={runStatus(data.last_run)} />}
      <span className="muted">{data.last_run ? format.relative(data.last_run.ended_at) : t.neverRun}</span>
      {data.problem && (
        <Badge tone="warning" icon={TriangleAlert} title={data.problem}>
          {t.hasProblem}
        </Badge>
      )}
    </div>
  );
}

export function GraphList(): ReactNode {
  const t = useTexts(texts);
  const format = useFormat();
  const navigate = useNavigate();
  const [{ search, page }, update] = useQueryState(ADDRESS);
  const graphs = useDefinitions("graphs", { search, page, sort: "name", direction: "asc" });
  const columns: Column<Summary>[] = [
    { header: t.name, cell: (graph) => <Link to={addressOf(graph)}>{graph.name}</Link> },
    // With a new key, it reads the diagram again when a run ends.
    { header: t.lastRun, cell: (graph) => <State key={String(graph.running)} graph={graph} /> },
    { header: t.file, cell: (graph) => <code className="muted">{graph.path}</code>, hideWhenNarrow: true },
    { header: t.changed, cell: (graph) => format.relative(graph.updated_at), hideWhenNarrow: true },
  ];
  const empty = (
    <Empty icon={Network} title={search ? t.noMatches : t.noGraphs} hint={search ? undefined : t.noGraphsHint} />
  );
  return (
    <Screen>
      <PageHeader title={t.graphs} description={t.description} />
      <Toolbar>
        <SearchBox value={search} onChange={(search) => update({ search, page: 1 }, { replace: true })} />
      </Toolbar>
      <Card flush footer={<Pager page={graphs.data} onChange={(page) => update({ page })} />}>
        <Async query={graphs} isEmpty={({ total }) => total === 0} empty={empty}>
          {({ items }) => (
            <Table
              label={t.graphs}
              columns={columns}
              rows={items}
              rowKey={({ id }) => id}
              onRowClick={(graph) => navigate(addressOf(graph))}
            />
          )}
        </Async>
      </Card>
    </Screen>
  );
}
