// Leads an edge around the steps between its ends. Behind one, it would seem to start there.
import type { XYPosition } from "@xyflow/react";

import { STEP_SIZE } from "./positions";

const CLEARANCE = 10;

/** Steps that stand above one another. */
interface Column {
  left: number;
  right: number;
  tops: number[];
}

function columnsBetween(from: XYPosition, to: XYPosition, steps: readonly XYPosition[]): Column[] {
  const columns: Column[] = [];
  const between = steps.filter(({ x }) => x > from.x && x + STEP_SIZE.width < to.x);
  for (const { x, y } of between.sort((one, other) => one.x - other.x)) {
    const last = columns.at(-1);
    if (last && x < last.right) {
      last.right = x + STEP_SIZE.width;
      last.tops.push(y);
    } else columns.push({ left: x, right: x + STEP_SIZE.width, tops: [y] });
  }
  return columns;
}

/** The height nearest to the wanted one at which a column can be passed. */
function lane({ tops }: Column, wanted: number): number {
  const spans = tops.map((top) => [top - CLEARANCE, top + STEP_SIZE.height + CLEARANCE] as const);
  const free = [wanted, ...spans.flat()].filter((y) => spans.every(([start, end]) => y <= start || y >= end));
  return free.sort((one, other) => Math.abs(one - wanted) - Math.abs(other - wanted))[0] ?? wanted;
}

function curve(from: XYPosition, to: XYPosition): string {
  const middle = (from.x + to.x) / 2;
  return `C${middle},${from.y} ${middle},${to.y} ${to.x},${to.y}`;
}

/** An SVG path, and the place for its label. Null if no step is between the ends. */
export function route(from: XYPosition, to: XYPosition, steps: readonly XYPosition[]): [string, number, number] | null {
  const columns = columnsBetween(from, to, steps);
  if (columns.length === 0) return null;
  let [path, at] = [`M${from.x},${from.y}`, from];
  for (const column of columns) {
    const y = lane(column, at.y + ((to.y - at.y) * (column.left - at.x)) / (to.x - at.x));
    path += `${curve(at, { x: column.left, y })}H${column.right}`;
    at = { x: column.right, y };
  }
  return [path + curve(at, to), (at.x + to.x) / 2, (at.y + to.y) / 2];
}
