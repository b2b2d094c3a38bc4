import "./ColumnPath.css";

import { type ReactNode, useState } from "react";

import { useTexts } from "../../../i18n";
import { Button, commonTexts, ErrorNotice } from "../../../ui";
import { type Graph, groupBy, keyOf, nameOf, sourceOf } from "../graph/graph";
import type { Part } from "../graph/part";
import { useExpressions } from "../graph/queries";
import type { Edge, Spot } from "../graph/types";
import { KindIcon } from "../kinds";
import { useRoles } from "../roles";
import { texts } from "../texts";

/** On each side of the picked column. */
const HOPS_AT_FIRST = 20;

interface ColumnPathProps {
  graph: Graph;
  path: Part;
  onSelect: (spot: Spot) => void;
}

function Inputs({ edges }: { edges: Edge[] }): ReactNode {
  const t = useTexts(texts);
  const roles = useRoles();
  return [...groupBy(edges, (edge) => `${roles([edge])}\n${edge.job}`)].map(([key, same]) => (
    <p key={key} className="lineage-hop-input">
      <b>{roles(same)}</b> ← {[...new Set(same.map((edge) => nameOf(sourceOf(edge))))].join(", ")}
      {same[0]?.job && same[0].job !== same[0].target && ` · ${t.by(same[0].job)}`}
    </p>
  ));
}

/** The hops from a column's furthest sources to its furthest readers, each with how it is computed. */
export function ColumnPath({ graph, path, onSelect }: ColumnPathProps): ReactNode {
  const t = useTexts(texts);
  const common = useTexts(commonTexts);
  const expressions = useExpressions(graph);
  const [most, setMost] = useState(HOPS_AT_FIRST);
  const [upstream, downstream] = [path.walks.upstream, path.walks.downstream.slice(1)];
  const hops = [
    ...upstream
      .slice(0, most + 1)
      .reverse()
      .map(({ spot, depth, departures }) => ({ spot, place: -depth, inputs: departures })),
    ...downstream.slice(0, most).map(({ spot, depth, arrivals }) => ({ spot, place: depth, inputs: arrivals })),
  ];
  const further = upstream.length + downstream.length - hops.length;
  const retry = (
    <Button size="small" onClick={() => expressions.refetch()}>
      {common.retry}
    </Button>
  );
  return (
    <>
      <ErrorNotice error={expressions.error} action={retry} />
      <ol className="lineage-hops" aria-label={t.path} aria-busy={expressions.isPending}>
        {hops.map(({ spot, place, inputs }) => {
          const [dataset, expression] = [graph.datasets.get(spot.node), expressions.data?.get(keyOf(spot))];
          return (
            <li key={`${place} ${keyOf(spot)}`} className="lineage-hop" aria-current={place === 0 || undefined}>
              {dataset && <KindIcon of={dataset} small />}
              <button type="button" className="lineage-name" onClick={() => onSelect(spot)}>
                {spot.column !== null && <span className="muted">{spot.node}.</span>}
                <wbr />
                {spot.column ?? spot.node}
              </button>
              {expression !== undefined && expression !== spot.column && <code>{expression}</code>}
              <Inputs edges={inputs} />
            </li>
          );
        })}
      </ol>
      {expressions.isPending && (
        <p className="muted small" role="status">
          {t.readingExpressions}
        </p>
      )}
      {further > 0 && (
        <Button size="small" onClick={() => setMost(most * 4)}>
          {t.more(further)}
        </Button>
      )}
    </>
  );
}
