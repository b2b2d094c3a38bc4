import type { Dataset, Edge, Export, Spot } from "./types";

export interface Graph {
  generatedAt: string;
  datasets: Map<string, Dataset>;
  edges: Edge[];
  incoming: Map<string, Edge[]>;
  outgoing: Map<string, Edge[]>;
}

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export function indexed({ generated_at, nodes, edges }: Export): Graph {
  return {
    generatedAt: generated_at,
    datasets: new Map(nodes.map((node) => [node.id, node])),
    edges,
    incoming: groupBy(edges, (edge) => edge.target),
    outgoing: groupBy(edges, (edge) => edge.source),
  };
}

export function sourceOf(edge: Edge): Spot {
  return { node: edge.source, column: edge.source_column };
}

export function targetOf(edge: Edge): Spot {
  return { node: edge.target, column: edge.target_column };
}

/** Unlike its name, it is unique: both a path and a column's name may hold dots. */
export function keyOf({ node, column }: Spot): string {
  return column === null ? node : `${node}\0${column}`;
}

export function nameOf({ node, column }: Spot): string {
  return column === null ? node : `${node}.${column}`;
}

/** Without the prefix that only repeats its kind. */
export function titleOf({ id, kind }: Dataset): string {
  return kind === "exposure" || kind === "step" ? id.slice(kind.length + 1) : id;
}

export function tagsOf({ columns }: Dataset): string[] {
  return [...new Set(columns.flatMap((column) => column.tags))];
}

/** A transform, a graph, a flow or a pipeline is named after its file, and a model after its folder. */
export function definitionName(file: string): string {
  const parts = file.split("/");
  return (parts[0] === "models" ? parts.at(-2) : parts.at(-1)?.replace(/\.[^.]*$/, "")) ?? file;
}

function named<T>(items: T[], name: string, nameOf: (item: T) => string): T | undefined {
  const lower = name.toLowerCase();
  return items.find((item) => nameOf(item) === name) ?? items.find((item) => nameOf(item).toLowerCase() === lower);
}

/** By its own name, or by that of what writes it. */
export function findDataset(graph: Graph, name: string): Dataset | undefined {
  const all = [...graph.datasets.values()];
  return (
    named(all, name, ({ id }) => id) ??
    all.find(({ definitions }) => definitions.some((file) => file === name || definitionName(file) === name)) ??
    named(all, name, titleOf)
  );
}

/** Without a column, the name may be `TABLE.COLUMN`. */
export function findSpot(graph: Graph, name: string, column = ""): Spot | null {
  const dataset = findDataset(graph, name);
  if (dataset) {
    const found = column === "" ? null : named(dataset.columns, column, (own) => own.name)?.name;
    return found === undefined ? null : { node: dataset.id, column: found };
  }
  if (column !== "") return null;
  const splits = [...name.matchAll(/\.(?=.)/g)].reverse();
  return splits.map(({ index }) => findSpot(graph, name.slice(0, index), name.slice(index + 1))).find(Boolean) ?? null;
}
