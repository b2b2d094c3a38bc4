import { type Rect, useReactFlow, useStore, useStoreApi } from "@xyflow/react";
import { type ReactNode, useEffect, useEffectEvent } from "react";

const MARGIN = 24;

/** The least shift that brings a span into view. Its start wins if it does not fit. */
function shift(start: number, length: number, room: number): number {
  if (start >= 0 && start + length <= room) return 0;
  return Math.max(MARGIN - start, Math.min(0, room - MARGIN - start - length));
}

/** Pans to the selected node if it is out of sight, as when the details open over it. */
export function Reveal({ id, box }: { id: string; box: Rect }): ReactNode {
  const { setViewport } = useReactFlow();
  const store = useStoreApi();
  const room = useStore(({ width }) => width);
  const reveal = useEffectEvent(() => {
    const { transform, width, height, fitViewQueued } = store.getState();
    const [x, y, zoom] = transform;
    const across = shift(x + box.x * zoom, box.width * zoom, width);
    const down = shift(y + box.y * zoom, box.height * zoom, height);
    if (!fitViewQueued && (across || down)) void setViewport({ x: x + across, y: y + down, zoom });
  });
  useEffect(() => reveal(), [id, room]);
  return null;
}
