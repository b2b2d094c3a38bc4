// Steps and links as React Flow takes them.
import type { XYPosition } from "@xyflow/react";

import { classes } from "../../../ui";
import type { Texts } from "../texts";
import { LinkEdge, type LinkEdgeType } from "./LinkEdge";
import type { Link } from "./links";
import { STEP_SIZE } from "./positions";
import { StepNode, type StepNodeType } from "./StepNode";

export const NODE_TYPES = { step: StepNode };
export const EDGE_TYPES = { link: LinkEdge };
/** The zoom buttons are at the left. */
export const FIT = { padding: { x: "16px", y: "20px", left: "54px" }, maxZoom: 1 } as const;

export function stepNode(data: StepNodeType["data"], position: XYPosition = { x: 0, y: 0 }): StepNodeType {
  // Without `measured`, each new object for a node would be measured anew, and its edges would blink.
  return {
    id: data.step.name,
    type: "step",
    data,
    position,
    ...STEP_SIZE,
    measured: STEP_SIZE,
    ariaLabel: data.step.name,
  };
}

export function linkEdge(
  { id, source, target, codes, isFound, isInCycle }: Link,
  steps: XYPosition[],
  t: Texts,
  isBad = false,
): LinkEdgeType {
  const label = [codes.length > 0 && t.branch(codes.join(", ")), isInCycle && t.cycle].filter(Boolean).join(" · ");
  const name = (isFound ? t.foundEdge : t.manualEdge)(source, target);
  return {
    id,
    source,
    target,
    label: label || undefined,
    type: "link",
    data: { steps },
    ariaLabel: label ? `${name}, ${label}` : name,
    className: classes(isFound ? "pipeline-found" : "pipeline-manual", (isInCycle || isBad) && "pipeline-bad"),
  };
}
