import type { Part } from "../graph/part";
import type { Dataset, DatasetColumn } from "../graph/types";
import { CROWD, HEADER_HEIGHT, ROW_HEIGHT, ROWS_PADDING } from "./sizes";

const MOST_ROWS = 12;

export interface CardShape {
  dataset: Dataset;
  rows: DatasetColumn[];
  /** The columns that a last row only counts. */
  further: number;
  height: number;
}

function shape(dataset: Dataset, rows: DatasetColumn[], further = 0): CardShape {
  const count = rows.length + Math.sign(further);
  return { dataset, rows, further, height: HEADER_HEIGHT + (count && count * ROW_HEIGHT + 2 * ROWS_PADDING) };
}

export function hasRoomForColumns(part: Part): boolean {
  return part.datasets.length <= CROWD;
}

/** Around a column, a card has the columns that are reached. Otherwise its first ones, and those that are lit. */
export function shapeCards(part: Part, withColumns: boolean, lit: Part | null): Map<string, CardShape> {
  const shapeOf = (dataset: Dataset): CardShape => {
    const { id, columns } = dataset;
    if (!withColumns) return shape(dataset, []);
    const isOfColumns = part.root?.column != null;
    const rows = columns.filter(
      ({ name }, place) =>
        (isOfColumns ? part.columns.get(id)?.has(name) : place < MOST_ROWS) || lit?.columns.get(id)?.has(name),
    );
    return shape(dataset, rows, isOfColumns ? 0 : columns.length - rows.length);
  };
  return new Map(part.datasets.map((dataset) => [dataset.id, shapeOf(dataset)]));
}

/** How far below a card's top a link meets it: at the column's row, or else at the header. */
export function anchorOf({ rows }: CardShape, column: string | null): number {
  const row = rows.findIndex(({ name }) => name === column);
  return row < 0 ? HEADER_HEIGHT / 2 : HEADER_HEIGHT + ROWS_PADDING + (row + 0.5) * ROW_HEIGHT;
}
