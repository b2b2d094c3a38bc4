import dagre from "@dagrejs/dagre";
import type { XYPosition } from "@xyflow/react";

export interface Box {
  id: string;
  width: number;
  height: number;
}

interface Spacing {
  columnGap?: number;
  rowGap?: number;
}

/** Gives the nodes positions from left to right. Loops, and edges to nodes that are not given, are ignored. */
export function layOut<N extends Box>(
  nodes: readonly N[],
  edges: readonly { source: string; target: string }[],
  { columnGap = 80, rowGap = 28 }: Spacing = {},
): (N & { position: XYPosition })[] {
  // Dagre keys plain objects by id, so it gets numbers: a table may be named `constructor`.
  const keys = new Map(nodes.map(({ id }, position) => [id, String(position)]));
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({ rankdir: "LR", ranksep: columnGap, nodesep: rowGap });
  nodes.forEach(({ width, height }, position) => graph.setNode(String(position), { width, height }));
  for (const { source, target } of edges) {
    const [from, to] = [keys.get(source), keys.get(target)];
    if (from && to && from !== to) graph.setEdge(from, to, {});
  }
  dagre.layout(graph);
  return nodes.map((node, position) => {
    const centre = graph.node(String(position)) as XYPosition;
    return { ...node, position: { x: centre.x - node.width / 2, y: centre.y - node.height / 2 } };
  });
}
