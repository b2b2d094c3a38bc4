import { Waypoints } from "lucide-react";
import type { ReactNode } from "react";
import { Route, Routes } from "react-router";

import { useTexts } from "../../i18n";
import { Async, Empty, NotFound, PageHeader, Screen } from "../../ui";
import { Explorer, UnknownRoot } from "./Explorer";
import type { Graph } from "./graph/graph";
import { useGraph } from "./graph/queries";
import { texts } from "./texts";
import { useView, viewParams } from "./view";
import { ViewControls } from "./ViewControls";

const PARAMS = viewParams("both");

function Loaded({ graph }: { graph: Graph }): ReactNode {
  const view = useView(graph, PARAMS);
  return (
    <>
      <ViewControls graph={graph} view={view} showsWhole />
      {view.part ? (
        <Explorer screen="lineage" graph={graph} view={view} part={view.part} />
      ) : (
        <UnknownRoot view={view} />
      )}
    </>
  );
}

function LineageScreen(): ReactNode {
  const t = useTexts(texts);
  const graph = useGraph();
  return (
    <Screen fill>
      <PageHeader title={t.lineage} description={t.description} />
      <Async
        query={graph}
        isEmpty={({ datasets }) => datasets.size === 0}
        empty={<Empty icon={Waypoints} title={t.empty} hint={t.emptyHint} />}
      >
        {(graph) => <Loaded graph={graph} />}
      </Async>
    </Screen>
  );
}

export default function Lineage(): ReactNode {
  return (
    <Routes>
      <Route index element={<LineageScreen />} />
      <Route path="*" element={<NotFound />} />
    </Routes>
  );
}
