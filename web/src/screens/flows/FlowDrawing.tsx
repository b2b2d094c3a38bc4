import { Braces, Code, FileText, type LucideIcon, Radio, Sigma, Table2 } from "lucide-react";
import type { ReactNode } from "react";

import { useFormat, useTexts } from "../../i18n";
import { layOut } from "../../ui/canvas";
import { Drawing } from "../graphs/drawing/Drawing";
import { type Block, BLOCK_SIZE, type Count, type Wire } from "../graphs/drawing/shapes";
import { type Flow, type FlowStep, type Partition, partitionsOf, stepCounts, stepRun, total } from "./model";
import { texts } from "./texts";

const ICONS: Record<FlowStep["type"] | NonNullable<FlowStep["transport"]>, LucideIcon> = {
  kafka: Radio,
  file: FileText,
  table: Table2,
  source: Radio,
  destination: Radio,
  dsl: Braces,
  sql: Code,
  aggregation: Sigma,
};

interface FlowDrawingProps {
  flow: Flow;
  partitions?: Partition[];
  selected: string;
  onSelect: (step: string) => void;
}

export function FlowDrawing({ flow, partitions, selected, onSelect }: FlowDrawingProps): ReactNode {
  const t = useTexts(texts);
  const format = useFormat();

  const wires = flow.steps.flatMap(({ name: from, next, error }): Wire[] => {
    const wire = (fromPort: string, to: string): Wire => {
      return { id: JSON.stringify([from, fromPort, to]), from, fromPort, to, toPort: "in", name: `${from} → ${to}` };
    };
    // A step inherits the `error` of the one before it, whose edge then stands for both.
    const isInherited = flow.steps.some((before) => before.next.includes(from) && before.error === error);
    const errors = error === null || isInherited ? [] : [wire("error", error)];
    return [
      ...next.map((to) => wire("out", to)),
      ...errors.map((own) => ({ ...own, name: `${own.name}: ${t.errors}`, label: t.errors, isError: true })),
    ];
  });

  function countsOf(step: FlowStep): Count[] {
    const { read, written, rejected } = stepCounts(flow, step);
    return [
      ...(read === undefined ? [] : [{ text: t.countRead(format.number(read)) }]),
      ...(written === undefined ? [] : [{ text: t.countWritten(format.number(written)) }]),
      ...(rejected ? [{ text: t.countRejected(format.number(rejected)), tone: "danger" as const }] : []),
    ];
  }

  // Dagre puts the later of two edges on top, and the errors belong at the bottom.
  const placed = layOut(
    flow.steps.map((step) => ({ id: step.name, step, ...BLOCK_SIZE })),
    wires.map(({ from, to }) => ({ source: from, target: to })).reverse(),
    { columnGap: 110, rowGap: 36 },
  );
  const blocks = placed.map(({ id, step, position }): Block => {
    const lag = total(partitionsOf(flow, partitions, [step]), "lag");
    return {
      id,
      position,
      title: step.name,
      subtitle: step.target ?? t[step.type],
      icon: ICONS[step.transport ?? step.type],
      tone: step.type === "source" ? "success" : step.type === "destination" ? "info" : "accent",
      tag: lag === null ? undefined : t.countLag(format.number(lag)),
      isFailed: stepRun(flow, step)?.status === "failed",
      counts: countsOf(step),
      inputs: step.type === "source" ? [] : [{ id: "in" }],
      outputs: [
        ...(step.next.length > 0 ? [{ id: "out" }] : []),
        ...(wires.some(({ from, isError }) => from === id && isError) ? [{ id: "error", label: "!", isError: true }] : []),
      ],
    };
  });
  return (
    <Drawing
      label={t.diagram}
      blocks={blocks}
      wires={wires}
      selected={{ block: selected, wire: "" }}
      onSelect={({ block }) => onSelect(block)}
    />
  );
}
