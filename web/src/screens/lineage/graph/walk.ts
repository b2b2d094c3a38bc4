import { type Graph, keyOf, sourceOf, targetOf } from "./graph";
import type { Edge, Spot, Way } from "./types";

export interface Stop {
  spot: Spot;
  depth: number;
  /** The stop that reached it first. */
  parent: Stop | null;
  /** The edges by which the walk came here, and those by which it went on. */
  arrivals: Edge[];
  departures: Edge[];
}

export interface Limits {
  depth?: number | null;
  /** Leaves out what only decides which rows there are. */
  valuesOnly?: boolean;
}

/** Whether values flow along it, as far as is known. */
export function carriesValues({ type, subtype }: Edge): boolean {
  return type === "DIRECT" || subtype === "EXPOSURE" || subtype === "UNKNOWN";
}

/** What steers the rows of a dataset bears on each of its columns, and on all that reads it. */
function bears(edge: Edge, column: string, way: Way): boolean {
  return way === "upstream"
    ? edge.target_column === column || (edge.target_column === null && edge.subtype !== "CHECK")
    : edge.source_column === column || (edge.source_column === null && edge.subtype !== null);
}

/** The server's walk, so that an export holds what is shown. Breadth first, with the root as the first stop. */
export function walk(graph: Graph, root: Spot, way: Way, { depth, valuesOnly }: Limits = {}): Stop[] {
  const [edgesOf, farEnd] = way === "upstream" ? [graph.incoming, sourceOf] : [graph.outgoing, targetOf];
  const stops = new Map<string, Stop>([
    [keyOf(root), { spot: root, depth: 0, parent: null, arrivals: [], departures: [] }],
  ]);
  for (const stop of stops.values()) {
    if (stop.depth === depth) break;
    const { node, column } = stop.spot;
    const edges = (edgesOf.get(node) ?? [])
      .filter((edge) => column === null || bears(edge, column, way))
      .filter((edge) => !valuesOnly || edge.target_column !== null || carriesValues(edge))
      .sort((one, other) => Number(other.type === "DIRECT") - Number(one.type === "DIRECT"));
    for (const edge of edges) {
      const spot = column === null ? { ...farEnd(edge), column } : farEnd(edge);
      const next = stops.get(keyOf(spot)) ?? {
        spot,
        depth: stop.depth + 1,
        parent: stop,
        arrivals: [],
        departures: [],
      };
      stops.set(keyOf(spot), next);
      next.arrivals.push(edge);
      stop.departures.push(edge);
    }
  }
  return [...stops.values()];
}

/** From the root to the stop. */
export function chainTo(stop: Stop): Spot[] {
  const chain: Spot[] = [];
  for (let own: Stop | null = stop; own; own = own.parent) chain.push(own.spot);
  return chain.reverse();
}
