import type { Rect, XYPosition } from "@xyflow/react";

import { layOut } from "../../ui/canvas";
import { BLOCK_SIZE } from "./drawing/shapes";
import type { Diagram, GraphNode } from "./model";

/** The least distances at which two blocks leave room for an edge and its count. */
const PITCH = { x: BLOCK_SIZE.width + 64, y: BLOCK_SIZE.height + 22 };
const MOST_STRETCH = 2;
const FRAME = { side: 18, top: 42 };
const BAND_GAP = FRAME.top + FRAME.side + 16;

export type PlacedNode = GraphNode & { at: XYPosition };

/** A designer's nodes are smaller than these blocks, so its drawing is stretched until neighbours stand clear. */
function stretchOf(points: XYPosition[]): XYPosition {
  const stretch = { x: 1, y: 1 };
  points.forEach((one, number) => {
    for (const other of points.slice(number + 1)) {
      const [x, y] = [PITCH.x / Math.abs(one.x - other.x), PITCH.y / Math.abs(one.y - other.y)];
      if (x < y) stretch.x = Math.max(stretch.x, Math.min(x, MOST_STRETCH));
      else if (Number.isFinite(y)) stretch.y = Math.max(stretch.y, Math.min(y, MOST_STRETCH));
    }
  });
  return stretch;
}

export function phasesOf(nodes: readonly GraphNode[]): number[] {
  return [...new Set(nodes.map(({ phase }) => phase))].sort((one, other) => one - other);
}

/** Nodes that have no place, or share one, are laid out under the others, each phase in a band of its own. */
export function placeNodes({ nodes, edges }: Diagram): PlacedNode[] {
  const drawn = nodes.flatMap((node) => {
    const isFirst = nodes.find((other) => String(other.position) === String(node.position)) === node;
    return node.position && isFirst ? [{ ...node, at: { x: node.position[0], y: node.position[1] } }] : [];
  });
  const stretch = stretchOf(drawn.map(({ at }) => at));
  const placed = drawn.map((node) => ({ ...node, at: { x: node.at.x * stretch.x, y: node.at.y * stretch.y } }));

  const loose = nodes.filter((node) => !drawn.some(({ id }) => id === node.id));
  const links = edges.map(({ from, to }) => ({ source: from, target: to }));
  for (const phase of phasesOf(loose)) {
    const above = placed.length > 0 ? boundsOf(placed) : { x: 0, y: 0, height: 0 };
    const boxes = loose.filter((node) => node.phase === phase).map((node) => ({ id: node.id, node, ...BLOCK_SIZE }));
    for (const { node, position } of layOut(boxes, links)) {
      placed.push({ ...node, at: { x: above.x + position.x, y: above.y + above.height + BAND_GAP + position.y } });
    }
  }
  return placed;
}

function boundsOf(nodes: readonly PlacedNode[]): Rect {
  const [xs, ys] = [nodes.map(({ at }) => at.x), nodes.map(({ at }) => at.y)];
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return { x, y, width: Math.max(...xs) - x + BLOCK_SIZE.width, height: Math.max(...ys) - y + BLOCK_SIZE.height };
}

function overlap(one: Rect, other: Rect): boolean {
  const isAcross = one.x < other.x + other.width && other.x < one.x + one.width;
  return isAcross && one.y < other.y + other.height && other.y < one.y + one.height;
}

/** None, if the phases are so mingled that their frames would cross. */
export function phaseFrames(nodes: readonly PlacedNode[]): { phase: number; bounds: Rect }[] {
  const frames = phasesOf(nodes).map((phase) => {
    const { x, y, width, height } = boundsOf(nodes.filter((node) => node.phase === phase));
    const { side, top } = FRAME;
    return { phase, bounds: { x: x - side, y: y - top, width: width + 2 * side, height: height + top + side } };
  });
  return frames.some((one) => frames.some((other) => one !== other && overlap(one.bounds, other.bounds))) ? [] : frames;
}
