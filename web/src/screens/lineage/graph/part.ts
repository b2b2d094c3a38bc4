import { type Graph, groupBy, keyOf, sourceOf, targetOf } from "./graph";
import type { Dataset, Edge, Spot, Way } from "./types";
import { carriesValues, type Limits, type Stop, walk } from "./walk";

/** One line of the drawing, for all the edges between two spots. */
export interface Link {
  key: string;
  source: Spot;
  target: Spot;
  carriesValues: boolean;
}

/** The whole graph, or what is connected to a root. */
export interface Part {
  root: Spot | null;
  datasets: Dataset[];
  links: Link[];
  /** The columns that are reached, by dataset. It has an entry for each dataset that is reached. */
  columns: Map<string, Set<string>>;
  walks: Record<Way, Stop[]>;
  /** How far from the root it reaches. */
  depth: number | null;
}

function linksOf(edges: Edge[], byColumns: boolean): Link[] {
  const links = new Map<string, Link>();
  for (const edge of edges) {
    if (edge.source === edge.target) continue;
    const source = byColumns ? sourceOf(edge) : { node: edge.source, column: null };
    const target = byColumns ? targetOf(edge) : { node: edge.target, column: null };
    const key = `${keyOf(source)}\n${keyOf(target)}`;
    const link = links.get(key) ?? { key, source, target, carriesValues: false };
    link.carriesValues ||= carriesValues(edge);
    links.set(key, link);
  }
  return [...links.values()];
}

/** From a whole dataset, a walk goes on by datasets. */
function linksTaken(stops: Stop[]): Link[] {
  const coarse = (edge: Edge): Edge => ({ ...edge, source_column: null, target_column: null });
  const edges = stops.flatMap(({ spot, departures }) => (spot.column === null ? departures.map(coarse) : departures));
  return linksOf(edges, true);
}

export function wholeGraph(graph: Graph): Part {
  return {
    root: null,
    datasets: [...graph.datasets.values()],
    links: linksOf(graph.edges, false),
    columns: new Map(),
    walks: { upstream: [], downstream: [] },
    depth: null,
  };
}

/** With only the links that its walks take. */
export function pathThrough(graph: Graph, root: Spot, direction: Way | "both", limits: Limits): Part {
  const along = (way: Way): Stop[] => (direction === way || direction === "both" ? walk(graph, root, way, limits) : []);
  const walks = { upstream: along("upstream"), downstream: along("downstream") };
  const stops = [...walks.upstream, ...walks.downstream];
  const byDataset = [...groupBy(stops, ({ spot }) => spot.node)];
  const columns = new Map(byDataset.map(([id, own]) => [id, new Set(own.flatMap(({ spot }) => spot.column ?? []))]));
  return {
    root,
    datasets: [...graph.datasets.values()].filter(({ id }) => columns.has(id)),
    links: linksTaken(stops),
    columns,
    walks,
    depth: stops.reduce((most, { depth }) => Math.max(most, depth), 0),
  };
}

/** Around a dataset, all the links between what is reached are shown. */
export function partAround(graph: Graph, root: Spot, direction: Way | "both", depth: number | null): Part {
  const path = pathThrough(graph, root, direction, { depth });
  if (root.column !== null) return path;
  const edges = graph.edges.filter(({ source, target }) => path.columns.has(source) && path.columns.has(target));
  return { ...path, links: linksOf(edges, false) };
}
