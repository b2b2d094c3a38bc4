import { Radio } from "lucide-react";
import type { ReactNode } from "react";

import { useFormat, useTexts } from "../../i18n";
import { Async, Empty, ErrorNotice, Notice, PageHeader, param, Screen, useQueryState } from "../../ui";
import { FlowDrawing } from "./FlowDrawing";
import { FlowState } from "./FlowState";
import { type Flow, useFlows, usePartitions } from "./model";
import { Positions } from "./Positions";
import { StepDetails } from "./StepDetails";
import { texts } from "./texts";

const ADDRESS = { path: param.text(), step: param.text() };

function Inspector({ flow, name }: { flow: Flow; name: string }): ReactNode {
  const [{ step }, update] = useQueryState(ADDRESS);
  const partitions = usePartitions(name);
  return (
    <>
      <FlowDrawing
        flow={flow}
        partitions={partitions.data}
        selected={step}
        onSelect={(step) => update({ step }, { replace: true })}
      />
      <div className="drawing-panels">
        <Positions flow={flow} query={partitions} />
        <StepDetails flow={flow} step={flow.steps.find(({ name }) => name === step)} partitions={partitions.data} />
      </div>
    </>
  );
}

export function FlowPage(): ReactNode {
  const t = useTexts(texts);
  const format = useFormat();
  const [{ path }] = useQueryState(ADDRESS);
  const flows = useFlows();
  const flow = flows.data?.find((own) => own.path === path);
  const run = flow?.last_run;
  return (
    <Screen fill className="drawing-screen">
      <PageHeader
        title={flow?.name ?? (path || t.flows)}
        description={run && t.countsSince(format.dateTime(run.started_at))}
        crumbs={[{ label: t.flows, to: "/flows" }]}
        badges={flow && <FlowState flow={flow} />}
      />
      <Async query={flows} isEmpty={() => !flow} empty={<Empty icon={Radio} title={t.noSuchFlow} />}>
        {() => (
          <>
            {flow?.problem && <Notice tone="warning">{flow.problem}</Notice>}
            <ErrorNotice error={run?.error} />
            {flow?.name != null && <Inspector key={path} flow={flow} name={flow.name} />}
          </>
        )}
      </Async>
    </Screen>
  );
}
