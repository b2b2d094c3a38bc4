import { type Graph, nameOf, titleOf } from "./graph";
import type { Dataset, DatasetColumn, Spot } from "./types";

export interface Match {
  spot: Spot;
  dataset: Dataset;
  column?: DatasetColumn;
}

/** Whole names come first, then their beginnings, then the rest. Among equals, datasets precede columns. */
export function search(graph: Graph, text: string): Match[] {
  const wanted = text.trim().toLowerCase();
  const grades: Match[][] = [[], [], [], [], [], []];
  const consider = (name: string, dataset: Dataset, column?: DatasetColumn): void => {
    const spot = { node: dataset.id, column: column?.name ?? null };
    // Otherwise a table's name would match each of its columns.
    const own = (column && !wanted.includes(".") ? name : nameOf(spot)).toLowerCase();
    if (!own.includes(wanted)) return;
    const grade = own === wanted || name.toLowerCase() === wanted ? 0 : own.startsWith(wanted) ? 2 : 4;
    grades[grade + (column ? 1 : 0)]?.push({ spot, dataset, column });
  };
  for (const dataset of graph.datasets.values()) {
    consider(titleOf(dataset), dataset);
    if (wanted) dataset.columns.forEach((column) => consider(column.name, dataset, column));
  }
  return grades.flat();
}
