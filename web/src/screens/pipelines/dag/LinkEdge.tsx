import { BaseEdge, type Edge, type EdgeProps, getBezierPath, type XYPosition } from "@xyflow/react";
import type { ReactNode } from "react";

import { route } from "./route";

export type LinkEdgeType = Edge<{ steps: readonly XYPosition[] }, "link">;

export function LinkEdge({ data, label, markerEnd, ...ends }: EdgeProps<LinkEdgeType>): ReactNode {
  const [from, to] = [
    { x: ends.sourceX, y: ends.sourceY },
    { x: ends.targetX, y: ends.targetY },
  ];
  const [path, labelX, labelY] = route(from, to, data?.steps ?? []) ?? getBezierPath(ends);
  return (
    <BaseEdge
      path={path}
      markerEnd={markerEnd}
      label={label}
      labelX={labelX}
      labelY={labelY}
      labelBgPadding={[5, 2]}
      labelBgBorderRadius={8}
    />
  );
}
