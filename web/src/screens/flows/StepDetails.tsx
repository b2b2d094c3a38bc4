import { MousePointerClick } from "lucide-react";
import type { ReactNode } from "react";

import { useFormat, useTexts } from "../../i18n";
import { Badge, Card, Empty, Facts } from "../../ui";
import { Code } from "../graphs/drawing/Code";
import { type Flow, type FlowStep, type Partition, partitionsOf, stepCounts, total } from "./model";
import { texts } from "./texts";

interface StepDetailsProps {
  flow: Flow;
  step?: FlowStep;
  partitions?: Partition[];
}

export function StepDetails({ flow, step, partitions }: StepDetailsProps): ReactNode {
  const t = useTexts(texts);
  const format = useFormat();
  if (!step) {
    return (
      <Card flush>
        <Empty icon={MousePointerClick} title={t.choose} hint={t.chooseHint} />
      </Card>
    );
  }
  const { read, written, rejected } = stepCounts(flow, step);
  const known: [string, string | number | null | undefined][] = [
    [t[step.transport ?? "kafka"], step.target],
    [t.read, read],
    [t.written, written],
    [t.rejected, rejected],
    [t.lag, total(partitionsOf(flow, partitions, [step]), "lag")],
    [t.errorStep, step.error],
  ];
  const facts = known.flatMap(([name, value]): [string, ReactNode][] =>
    value == null ? [] : [[name, typeof value === "number" ? format.number(value) : value]],
  );
  return (
    <Card key={step.name} title={step.name} actions={<Badge>{t[step.type]}</Badge>}>
      {facts.length > 0 && <Facts items={facts} />}
      {step.code && <Code text={step.code} />}
    </Card>
  );
}
