import type { ReactNode } from "react";

import { useTexts } from "../../i18n";
import { Card, type Column, Pager, Table } from "../../ui";
import { type Graph, keyOf, nameOf } from "../lineage/graph/graph";
import type { Way } from "../lineage/graph/types";
import { chainTo, type Stop } from "../lineage/graph/walk";
import { KindIcon } from "../lineage/kinds";
import { useRoles } from "../lineage/roles";
import type { View } from "../lineage/view";
import { texts } from "./texts";
import { usePaging } from "./usePaging";

interface ReachedProps {
  graph: Graph;
  view: View;
  way: Way;
  /** Without the root. */
  stops: Stop[];
}

/** What a walk reaches, nearest first, each with a shortest chain in the direction of the data. */
export function Reached({ graph, view: { state, update }, way, stops }: ReachedProps): ReactNode {
  const t = useTexts(texts);
  const roles = useRoles();
  const [page, setPage] = usePaging(stops);
  const select = ({ spot }: Stop): void => update({ node: spot.node, pick: spot.column ?? "" }, { replace: true });
  const columns: Column<Stop>[] = [
    {
      header: t.name,
      cell(stop) {
        const dataset = graph.datasets.get(stop.spot.node);
        return (
          <span className="dependencies-name">
            {dataset && <KindIcon of={dataset} small />}
            <button type="button" className="lineage-name" onClick={() => select(stop)}>
              {nameOf(stop.spot)}
            </button>
          </span>
        );
      },
    },
    { header: t.depth, cell: ({ depth }) => depth, align: "right", hideWhenNarrow: true },
    {
      header: t.through,
      cell: ({ arrivals, parent }) => roles(arrivals.filter((edge) => parent?.departures.includes(edge))),
      hideWhenNarrow: true,
    },
    { header: t.owner, cell: ({ spot }) => graph.datasets.get(spot.node)?.exposure?.owner, hideWhenNarrow: true },
    {
      header: t.chain,
      cell(stop) {
        const names = chainTo(stop).map(nameOf);
        return <span className="muted small">{(way === "upstream" ? names.reverse() : names).join(" → ")}</span>;
      },
    },
  ];
  return (
    <Card title={t[way]} flush={stops.length > 0} footer={<Pager page={page} onChange={setPage} />}>
      {stops.length === 0 ? (
        <p className="muted">{way === "upstream" ? t.noSources : t.noReaders}</p>
      ) : (
        <Table
          label={t[way]}
          columns={columns}
          rows={page.items}
          rowKey={({ spot }) => keyOf(spot)}
          onRowClick={select}
          isSelected={({ spot }) => spot.node === state.node && (spot.column ?? "") === state.pick}
        />
      )}
    </Card>
  );
}
