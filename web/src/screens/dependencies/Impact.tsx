import { GitFork } from "lucide-react";
import type { ReactNode } from "react";

import { useTexts } from "../../i18n";
import { Button, Empty } from "../../ui";
import { Explorer, UnknownRoot } from "../lineage/Explorer";
import { type Graph, groupBy, keyOf } from "../lineage/graph/graph";
import type { Part } from "../lineage/graph/part";
import { KindIcon } from "../lineage/kinds";
import { rootedAt, useView, type View, viewParams } from "../lineage/view";
import { ViewControls } from "../lineage/ViewControls";
import { Reached } from "./Reached";
import { texts } from "./texts";

const PARAMS = viewParams("downstream");
const MOST_SUGGESTED = 6;

function Suggestions({ view, whole }: { view: View; whole: Part }): ReactNode {
  const t = useTexts(texts);
  const readers = groupBy(whole.links, ({ source }) => source.node);
  const count = (id: string): number => readers.get(id)?.length ?? 0;
  const mostRead = whole.datasets.toSorted((one, other) => count(other.id) - count(one.id)).slice(0, MOST_SUGGESTED);
  const buttons = mostRead.map((dataset) => (
    <Button key={dataset.id} onClick={() => view.update(rootedAt({ node: dataset.id, column: null }))}>
      <KindIcon of={dataset} small />
      {dataset.id}
    </Button>
  ));
  return (
    <Empty
      icon={GitFork}
      title={t.choose}
      hint={t.chooseHint}
      action={<div className="row dependencies-suggestions">{buttons}</div>}
    />
  );
}

function Result({ graph, view }: { graph: Graph; view: View }): ReactNode {
  const { part } = view;
  if (!part) return <UnknownRoot view={view} />;
  if (!part.root) return <Suggestions view={view} whole={part} />;
  const root = keyOf(part.root);
  return (
    <>
      <Explorer screen="dependencies" graph={graph} view={view} part={part} />
      {(["downstream", "upstream"] as const)
        .filter((way) => part.walks[way].length > 0)
        .map((way) => (
          <Reached key={way + root} graph={graph} view={view} way={way} stops={part.walks[way].slice(1)} />
        ))}
    </>
  );
}

export function Impact({ graph }: { graph: Graph }): ReactNode {
  const view = useView(graph, PARAMS);
  return (
    <>
      <ViewControls graph={graph} view={view} />
      <Result graph={graph} view={view} />
    </>
  );
}
