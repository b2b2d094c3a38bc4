import { type NodeChange, useReactFlow, useStore } from "@xyflow/react";
import { FileWarning } from "lucide-react";
import { type ReactNode, useEffect, useMemo } from "react";

import type { Definition, Run } from "../../../api";
import { useFormat, useTexts } from "../../../i18n";
import { Button, Card, commonTexts, Empty, StatusBadge, StatusLegend } from "../../../ui";
import { Canvas } from "../../../ui/canvas";
import { EdgeLegend } from "../dag/EdgeLegend";
import { EDGE_TYPES, FIT, linkEdge, NODE_TYPES, stepNode } from "../dag/elements";
import { linksOf } from "../dag/links";
import { tidyPositions } from "../dag/positions";
import { readOutline } from "../file/outline";
import { texts as pipelineTexts } from "../texts";
import { texts } from "./texts";

interface DagCardProps {
  pipeline: Definition;
  /** Whose states the steps show. */
  run: Run | undefined;
  selectedStep: string;
  onOpen: (runId: number, step?: string) => void;
}

function FitOnResize(): ReactNode {
  const { fitView } = useReactFlow();
  const size = useStore(({ width, height }) => `${width} ${height}`);
  useEffect(() => void fitView(FIT), [fitView, size]);
  return null;
}

export function DagCard({ pipeline, run, selectedStep, onOpen }: DagCardProps): ReactNode {
  const t = useTexts(pipelineTexts);
  const own = useTexts(texts);
  const common = useTexts(commonTexts);
  const { relative } = useFormat();
  const { steps, links, positions } = useMemo(() => {
    const steps = readOutline(pipeline.text)?.steps ?? [];
    const links = linksOf(steps, pipeline.edges);
    return { steps, links, positions: tidyPositions(steps, links) };
  }, [pipeline.text, pipeline.edges]);

  const states = new Map(run?.steps.map((step) => [step.name, step]));
  const nodes = steps.map((step) => {
    const state = states.get(step.name);
    return {
      ...stepNode({ step, state }, positions.get(step.name)),
      selected: step.name === selectedStep,
      ariaLabel: state ? `${step.name}: ${common[state.status]}` : step.name,
    };
  });
  const places = [...positions.values()];
  const edges = links.map((link) => ({
    ...linkEdge(link, places, t),
    selectable: false,
    animated: link.isFound && states.get(link.target)?.status === "running",
  }));

  function onNodesChange(changes: NodeChange[]): void {
    for (const change of changes) if (run && change.type === "select" && change.selected) onOpen(run.run_id, change.id);
  }

  const shownRun = run && (
    <>
      <span className="muted small pipeline-run-age">{relative(run.started_at)}</span>
      <StatusBadge status={run.status} />
      <Button size="small" title={own.details} onClick={() => onOpen(run.run_id)}>
        {own.runTitle(run.run_id)}
      </Button>
    </>
  );
  const legend = (
    <div className="pipeline-legends">
      <StatusLegend />
      <EdgeLegend />
    </div>
  );
  return (
    <Card title={t.diagram} flush className="pipeline-dag" actions={shownRun} footer={steps.length > 0 && legend}>
      {steps.length === 0 ? (
        <Empty icon={FileWarning} title={own.unreadable} />
      ) : (
        <Canvas
          label={t.diagram}
          nodes={nodes}
          edges={edges}
          nodeTypes={NODE_TYPES}
          edgeTypes={EDGE_TYPES}
          onNodesChange={onNodesChange}
          nodesDraggable={false}
          edgesFocusable={false}
          fitViewOptions={FIT}
          fitKey={pipeline.revision}
          minimap={steps.length > 30}
        >
          <FitOnResize />
        </Canvas>
      )}
    </Card>
  );
}
