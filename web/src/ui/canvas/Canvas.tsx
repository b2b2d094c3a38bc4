import "@xyflow/react/dist/style.css";
import "./Canvas.css";

import {
  type AriaLabelConfig,
  Background,
  Controls,
  type Edge,
  MarkerType,
  MiniMap,
  type Node,
  ReactFlow,
  type ReactFlowProps,
  useReactFlow,
  useStoreApi,
} from "@xyflow/react";
import { type ReactNode, useEffect, useMemo, useRef } from "react";

import { useNarrow } from "../../browser/media";
import { useTheme } from "../../browser/theme";
import { useTexts } from "../../i18n";
import { texts } from "./texts";

const FIT = { padding: 0.12, maxZoom: 1 };
const EDGES = { markerEnd: { type: MarkerType.ArrowClosed, width: 16, height: 16 } };

interface CanvasProps<N extends Node, E extends Edge> extends ReactFlowProps<N, E> {
  label: string;
  /** The view is fitted at first, and again whenever this changes. */
  fitKey?: string | number;
  /** By default, on a wide screen. */
  minimap?: boolean;
}

/** React Flow in the page's theme and language. It takes the height that its flex parent has left. */
export function Canvas<N extends Node = Node, E extends Edge = Edge>({
  label,
  fitKey,
  minimap,
  children,
  ...flow
}: CanvasProps<N, E>): ReactNode {
  const t = useTexts(texts);
  const theme = useTheme();
  const isNarrow = useNarrow();
  const labels = useMemo<Partial<AriaLabelConfig>>(
    () => ({
      "controls.ariaLabel": t.controls,
      "controls.zoomIn.ariaLabel": t.zoomIn,
      "controls.zoomOut.ariaLabel": t.zoomOut,
      "controls.fitView.ariaLabel": t.fit,
      "minimap.ariaLabel": t.minimap,
      "handle.ariaLabel": t.port,
      "node.a11yDescription.default": t.nodeHelp,
      "node.a11yDescription.keyboardDisabled": t.nodeHelp,
      "node.a11yDescription.ariaLiveMessage": ({ x, y }) => t.moved(x, y),
      "edge.a11yDescription.default": t.edgeHelp,
    }),
    [t],
  );
  const fit = flow.fitViewOptions ?? FIT;
  return (
    <div className="canvas">
      <ReactFlow<N, E>
        aria-label={label}
        colorMode={theme}
        ariaLabelConfig={labels}
        fitView
        fitViewOptions={fit}
        minZoom={0.05}
        defaultEdgeOptions={EDGES}
        defaultMarkerColor="var(--edge)"
        nodesConnectable={flow.onConnect !== undefined}
        deleteKeyCode={null}
        attributionPosition="bottom-left"
        {...flow}
      >
        <Background gap={20} size={1.2} />
        <Controls showInteractive={false} fitViewOptions={fit} />
        {(minimap ?? !isNarrow) && (
          <MiniMap pannable zoomable ariaLabel={t.minimap} nodeBorderRadius={6} style={{ width: 168, height: 112 }} />
        )}
        <Refit fitKey={fitKey} />
        {children}
      </ReactFlow>
    </div>
  );
}

function Refit({ fitKey }: { fitKey: unknown }): ReactNode {
  const { fitView } = useReactFlow();
  const store = useStoreApi();
  const fitted = useRef(fitKey);
  useEffect(() => {
    if (fitted.current === fitKey) return;
    fitted.current = fitKey;
    void fitView(store.getState().fitViewOptions);
  }, [fitKey, fitView, store]);
  return null;
}
