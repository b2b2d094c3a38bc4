import type { XYPosition } from "@xyflow/react";

import { layOut } from "../../../ui/canvas";
import type { StepOutline } from "../file/outline";
import type { Positions } from "../file/stepEdits";
import type { Link } from "./links";

export const STEP_SIZE = { width: 180, height: 64 };
const COLUMN_GAP = 80;
const ROW_GAP = 20;

export function automaticPositions(steps: StepOutline[], links: Link[], top = 0): Positions {
  const boxes = steps.map(({ name }) => ({ id: name, ...STEP_SIZE }));
  const placed = layOut(boxes, links, { columnGap: COLUMN_GAP, rowGap: ROW_GAP });
  return new Map(placed.map(({ id, position: { x, y } }) => [id, { x: Math.round(x), y: Math.round(y + top) }]));
}

/** For editing: those that the file gives, with the other steps laid out beneath. */
export function draftPositions(steps: StepOutline[], links: Link[]): Positions {
  const given = steps.flatMap(({ name, position }) => (position ? [[name, position] as const] : []));
  const top = Math.max(0, ...given.map(([, { y }]) => y + STEP_SIZE.height + ROW_GAP));
  const others = steps.filter(({ position }) => !position);
  return new Map([...given, ...(others.length > 0 ? automaticPositions(others, links, top) : [])]);
}

/** For viewing: those that the file gives, unless one is missing or hides another. */
export function tidyPositions(steps: StepOutline[], links: Link[]): Positions {
  const isTidy = steps.every(
    ({ position }, index) =>
      position && steps.slice(0, index).every((other) => !other.position || !overlap(position, other.position)),
  );
  return isTidy ? draftPositions(steps, links) : automaticPositions(steps, links);
}

/** To the right of a step, or else in the first column, and as far down as it takes. */
export function freePosition(positions: Positions, beside: string | undefined): XYPosition {
  const taken = [...positions.values()];
  const neighbour = beside === undefined ? undefined : positions.get(beside);
  const leftmost = taken.toSorted((one, other) => one.x - other.x)[0] ?? { x: 0, y: 0 };
  const spot = neighbour ? { x: neighbour.x + STEP_SIZE.width + COLUMN_GAP, y: neighbour.y } : { ...leftmost };
  while (taken.some((other) => overlap(spot, other))) spot.y += STEP_SIZE.height + ROW_GAP;
  return spot;
}

function overlap(one: XYPosition, other: XYPosition): boolean {
  return Math.abs(one.x - other.x) < STEP_SIZE.width && Math.abs(one.y - other.y) < STEP_SIZE.height;
}
