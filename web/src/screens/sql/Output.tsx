import { History, Table2, Waypoints } from "lucide-react";
import { type ReactNode, useState } from "react";

import { useTexts } from "../../i18n";
import { Card, Select, Tabs } from "../../ui";
import type { Recent } from "./memory";
import { QueryLineage } from "./QueryLineage";
import { RecentQueries } from "./RecentQueries";
import { Result } from "./Result";
import { texts } from "./texts";
import type { Execution, Outcome } from "./useExecution";

export type OutputTab = "result" | "lineage" | "recent";

interface OutputProps {
  tab: OutputTab;
  onTab: (tab: OutputTab) => void;
  execution: Execution;
  recent: Recent;
  onPick: (text: string) => void;
}

export function Output({ tab, onTab, execution, recent, onPick }: OutputProps): ReactNode {
  const t = useTexts(texts);
  const { outcomes, isRunning } = execution;
  const [chosen, setChosen] = useState<Outcome>();
  const shown = outcomes.find((outcome) => outcome === chosen) ?? outcomes.at(-1);
  return (
    <Card flush fill className="sql-output">
      <div className="sql-output-head">
        <Tabs
          label={t.output}
          value={tab}
          onChange={onTab}
          tabs={[
            { value: "result", label: t.result, icon: Table2 },
            { value: "lineage", label: t.lineage, icon: Waypoints },
            { value: "recent", label: t.recent, icon: History },
          ]}
        />
        {shown && outcomes.length > 1 && !isRunning && tab !== "recent" && (
          <Select
            aria-label={t.statement}
            value={String(outcomes.indexOf(shown))}
            options={outcomes.map(({ statement }, at) => ({
              value: String(at),
              label: `${at + 1}. ${statement.text.slice(0, 60)}`,
            }))}
            onChange={(at) => setChosen(outcomes[Number(at)])}
          />
        )}
      </div>
      {tab === "result" && <Result execution={execution} shown={shown} />}
      {tab === "lineage" && <QueryLineage statement={shown?.statement} />}
      {tab === "recent" && <RecentQueries recent={recent} onPick={onPick} />}
    </Card>
  );
}
