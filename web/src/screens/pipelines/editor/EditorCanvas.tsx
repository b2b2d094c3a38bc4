import { type EdgeChange, type NodeChange, Panel, useReactFlow, useStore, type XYPosition } from "@xyflow/react";
import { WandSparkles, Workflow } from "lucide-react";
import { type DragEvent, type ReactNode, useState } from "react";

import { useTexts } from "../../../i18n";
import { Button, Empty, Notice } from "../../../ui";
import { Canvas } from "../../../ui/canvas";
import { EdgeLegend } from "../dag/EdgeLegend";
import { EDGE_TYPES, FIT, linkEdge, NODE_TYPES, stepNode } from "../dag/elements";
import { automaticPositions, STEP_SIZE } from "../dag/positions";
import { placeSteps } from "../file/stepEdits";
import { texts as pipelineTexts } from "../texts";
import { useEditing } from "./editing";
import { isBadCode } from "./faults";
import { OFFER_TYPE } from "./Palette";
import { texts } from "./texts";
import { useCanvasKeys } from "./useCanvasKeys";
import { type Offer, useStepActions } from "./useStepActions";

const GRID: [number, number] = [10, 10];

function KeyHints(): ReactNode {
  const t = useTexts(texts);
  const hints = { Enter: t.keySelect, [t.arrows]: t.keyMove, C: t.keyConnect, Del: t.keyRemove };
  return (
    <ul className="status-legend pipeline-keys">
      {Object.entries(hints).map(([key, action]) => (
        <li key={key}>
          <kbd>{key}</kbd>
          {action}
        </li>
      ))}
    </ul>
  );
}

interface EditorCanvasProps {
  fitKey: number;
  onRefit: () => void;
  /** Stands before the canvas's own buttons. */
  tools: ReactNode;
}

export function EditorCanvas({ fitKey, onRefit, tools }: EditorCanvasProps): ReactNode {
  const t = { ...useTexts(pipelineTexts), ...useTexts(texts) };
  const { outline, links, positions, faults, selection, select, edit, reshape } = useEditing();
  const { add, link } = useStepActions();
  const { origin, onKeyDown } = useCanvasKeys();
  const { screenToFlowPosition } = useReactFlow();
  // The file is rewritten only when the drag ends.
  const [dragged, setDragged] = useState<{ id: string; position: XYPosition }>();
  // React Flow would fit an empty diagram's first step at once, and so move it from where it was dropped.
  const [fitsAtFirst] = useState(outline.steps.length > 0);
  const width = useStore((flow) => (fitsAtFirst ? flow.width : 0));

  const nodes = outline.steps.map((step) => ({
    ...stepNode(
      { step, hasFault: faults.some((fault) => fault.step === step.name) },
      dragged?.id === step.name ? dragged.position : positions.get(step.name),
    ),
    selected: origin === step.name || (selection?.kind === "step" && selection.id === step.name),
  }));
  const places = nodes.map(({ position }) => position);
  const edges = links.map((own) => ({
    ...linkEdge(own, places, t, own.codes.some(isBadCode)),
    selected: selection?.kind === "link" && selection.id === own.id,
    focusable: !own.isFound,
  }));

  function follow(kind: "step" | "link", changes: (NodeChange | EdgeChange)[]): void {
    for (const change of changes) {
      if (change.type === "select" && change.selected) select({ kind, id: change.id });
      if (change.type !== "position" || !change.position) continue;
      setDragged(change.dragging ? { id: change.id, position: change.position } : undefined);
      if (!change.dragging) reshape(placeSteps(new Map([[change.id, change.position]])));
    }
  }

  function onDrop(event: DragEvent): void {
    const offer = event.dataTransfer.getData(OFFER_TYPE);
    if (!offer) return;
    event.preventDefault();
    const { x, y } = screenToFlowPosition({ x: event.clientX, y: event.clientY });
    add(JSON.parse(offer) as Offer, { x: x - STEP_SIZE.width / 2, y: y - STEP_SIZE.height / 2 });
  }

  function layOutAll(): void {
    edit(placeSteps(automaticPositions(outline.steps, links)));
    onRefit();
  }

  return (
    <div
      className="pipeline-board"
      tabIndex={-1}
      onKeyDownCapture={onKeyDown}
      onKeyDown={(event) => event.key === "Escape" && select(null)}
      onDragOver={(event) => event.dataTransfer.types.includes(OFFER_TYPE) && event.preventDefault()}
      onDrop={onDrop}
    >
      <Canvas
        label={t.diagram}
        nodes={nodes}
        edges={edges}
        nodeTypes={NODE_TYPES}
        edgeTypes={EDGE_TYPES}
        onNodesChange={(changes) => follow("step", changes)}
        onEdgesChange={(changes) => follow("link", changes)}
        onPaneClick={() => select(null)}
        onConnect={({ source, target }) => link(source, target)}
        isValidConnection={({ source, target }) => source !== target}
        connectionRadius={40}
        selectionKeyCode={null}
        multiSelectionKeyCode={null}
        snapToGrid
        snapGrid={GRID}
        fitView={fitsAtFirst}
        fitViewOptions={FIT}
        fitKey={`${fitKey} ${width}`}
        minimap={nodes.length > 30}
      >
        <Panel position="top-left" className="row">
          {tools}
          {origin !== undefined ? (
            <Notice>{t.connecting(origin)}</Notice>
          ) : (
            <Button size="small" icon={WandSparkles} disabled={nodes.length === 0} onClick={layOutAll}>
              {t.autoLayout}
            </Button>
          )}
        </Panel>
        {nodes.length === 0 && <Empty icon={Workflow} title={t.noSteps} hint={t.noStepsHint} />}
      </Canvas>
      <footer>
        <EdgeLegend />
        <KeyHints />
      </footer>
    </div>
  );
}
