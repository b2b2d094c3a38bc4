import { getViewportForBounds, type Rect, useReactFlow, useStore, useStoreApi } from "@xyflow/react";
import { useEffect, useEffectEvent, useRef } from "react";

import { useNarrow } from "../../ui";
import { boxOf, rowMiddle } from "./geometry";
import type { Place } from "./model";
import type { Layout } from "./useLayout";
import type { View } from "./view";

/** What the panel of details covers of a wide canvas. */
const PANEL_WIDTH = 352;
const LEAST_READABLE_ZOOM = 0.7;

function around(boxes: Rect[]): Rect {
  const [x, y] = [Math.min(...boxes.map((box) => box.x)), Math.min(...boxes.map((box) => box.y))];
  const width = Math.max(...boxes.map((box) => box.x + box.width)) - x;
  return { x, y, width, height: Math.max(...boxes.map((box) => box.y + box.height)) - y };
}

/**
 * Shows all of a new view or arrangement, and goes to a place that a link or the search has chosen. It gives a function
 * to call before a place is chosen on the canvas itself, where the view must hold still.
 */
export function useFraming(view: View, layout: Layout, selected: Place | undefined): (place: Place) => void {
  const { setViewport } = useReactFlow();
  const store = useStoreApi();
  const isReady = useStore(({ width, panZoom }) => width > 0 && panZoom !== null);
  const isNarrow = useNarrow();
  const inSight = useRef<string>(undefined);

  const frame = useEffectEvent(() => {
    const { width: whole, height } = store.getState();
    const width = selected && !isNarrow ? whole - PANEL_WIDTH : whole;
    const all = around(view.tables.map((table) => boxOf(table, layout.positions)));
    const overview = getViewportForBounds(all, width, height, 0.05, 1, { x: isNarrow ? "12px" : "56px", y: "24px" });
    if (!selected || overview.zoom >= LEAST_READABLE_ZOOM) return void setViewport(overview);
    const box = boxOf(selected.table, layout.positions);
    const row = selected.table.columns.findIndex(({ name }) => name === selected.field?.name);
    const middle = box.height < height ? box.height / 2 : Math.max(rowMiddle(row), height / 2 - 24);
    void setViewport({ x: width / 2 - box.x - box.width / 2, y: height / 2 - box.y - middle, zoom: 1 });
  });
  const frameIfArranged = useEffectEvent(() => layout.isSaved || frame());
  const chosen = selected && (selected.field ?? selected.table).id;

  useEffect(() => {
    if (isReady) frame();
  }, [isReady, view.key, view.tables.length]);
  useEffect(() => {
    if (isReady) frameIfArranged();
  }, [isReady, layout]);
  useEffect(() => {
    if (isReady && chosen && chosen !== inSight.current) frame();
    inSight.current = undefined;
  }, [isReady, chosen]);

  return ({ table, field }) => {
    inSight.current = (field ?? table).id;
  };
}
