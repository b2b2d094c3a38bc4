import "./dependencies.css";

import { GitFork, Lock, Replace as ReplaceIcon, Stethoscope } from "lucide-react";
import type { ReactNode } from "react";
import { Route, Routes } from "react-router";

import { hasRole, useIdentity } from "../../api";
import { useTexts } from "../../i18n";
import { Async, Empty, NotFound, PageHeader, param, Screen, Tabs, useQueryState } from "../../ui";
import { useGraph } from "../lineage/graph/queries";
import { texts as lineageTexts } from "../lineage/texts";
import { Diagnostics } from "./Diagnostics";
import { Impact } from "./Impact";
import { Replace } from "./Replace";
import { texts } from "./texts";

const TABS = ["impact", "diagnostics", "replace"] as const;
const ICONS = { impact: GitFork, diagnostics: Stethoscope, replace: ReplaceIcon };
const PARAMS = { tab: param.choice(TABS, "impact") };

function DependenciesScreen(): ReactNode {
  const t = useTexts(texts);
  const lineage = useTexts(lineageTexts);
  const isAdmin = hasRole(useIdentity(), "admin");
  const [{ tab }, update] = useQueryState(PARAMS);
  const graph = useGraph();
  return (
    <Screen className="dependencies">
      <PageHeader title={t.dependencies} />
      {(isAdmin || tab !== "impact") && (
        <Tabs
          label={t.dependencies}
          value={tab}
          tabs={TABS.map((value) => ({ value, label: t[value], icon: ICONS[value] }))}
          onChange={(tab) => update({ tab })}
        />
      )}
      {tab !== "impact" && !isAdmin ? (
        <Empty icon={Lock} title={t.adminOnly} />
      ) : tab === "diagnostics" ? (
        <Diagnostics graph={graph.data} />
      ) : (
        <Async
          query={graph}
          isEmpty={({ datasets }) => datasets.size === 0}
          empty={<Empty icon={GitFork} title={lineage.empty} hint={lineage.emptyHint} />}
        >
          {(graph) => (tab === "impact" ? <Impact graph={graph} /> : <Replace graph={graph} />)}
        </Async>
      )}
    </Screen>
  );
}

export default function Dependencies(): ReactNode {
  return (
    <Routes>
      <Route index element={<DependenciesScreen />} />
      <Route path="*" element={<NotFound />} />
    </Routes>
  );
}
