import { useMemo } from "react";

import { param, type QueryState, useQueryState } from "../../ui";
import { findSpot, type Graph } from "./graph/graph";
import { type Part, partAround, wholeGraph } from "./graph/part";
import type { Spot, Way } from "./graph/types";

export const DIRECTIONS = ["upstream", "both", "downstream"] as const;

/** The address's parameters, with the direction that a screen starts with. */
export function viewParams(direction: Way | "both") {
  return {
    root: param.text(),
    column: param.text(),
    direction: param.choice(DIRECTIONS, direction),
    depth: param.integer(null, 0),
    /** The selected dataset, and the column that is picked in it. */
    node: param.text(),
    pick: param.text(),
    details: param.flag(true),
    columns: param.flag(true),
    steering: param.flag(),
  };
}

type Params = ReturnType<typeof viewParams>;

export type ViewState = QueryState<Params>;

export interface View {
  state: ViewState;
  update: (change: Partial<ViewState>, options?: { replace?: boolean }) => void;
  /** Null if the root is not found. */
  part: Part | null;
}

export function rootedAt(spot: Spot | null): Partial<ViewState> {
  return { root: spot?.node ?? "", column: spot?.column ?? "", node: "", pick: "", details: true };
}

export function useView(graph: Graph, params: Params): View {
  const [state, update] = useQueryState(params);
  const { root, column, direction, depth } = state;
  const part = useMemo(() => {
    if (root === "") return wholeGraph(graph);
    const spot = findSpot(graph, root, column);
    return spot && partAround(graph, spot, direction, depth);
  }, [graph, root, column, direction, depth]);
  return { state, update, part };
}
