import { type KeyboardEvent, useState } from "react";

import { useEditing } from "./editing";
import { useStepActions } from "./useStepActions";

interface CanvasKeys {
  /** The step from which the keyboard is drawing an edge. */
  origin: string | undefined;
  onKeyDown: (event: KeyboardEvent<HTMLElement>) => void;
}

/** C connects and Delete removes. React Flow itself selects with Enter, and moves with the arrows. */
export function useCanvasKeys(): CanvasKeys {
  const { links, positions, selection } = useEditing();
  const { link, remove, unlink } = useStepActions();
  const [started, setStarted] = useState<string>();
  const origin = started !== undefined && positions.has(started) ? started : undefined;

  function onKeyDown(event: KeyboardEvent<HTMLElement>): void {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const focused = (kind: string): string | undefined =>
      (event.target as Element).closest(`.react-flow__${kind}`)?.getAttribute("data-id") ?? undefined;
    const step = focused("node");
    // In a layout without Latin letters, the key is known by its place.
    const isC = /^[a-z]$/i.test(event.key) ? event.key.toLowerCase() === "c" : event.code === "KeyC";

    if (origin !== undefined && event.key === "Escape") setStarted(undefined);
    else if (origin !== undefined && step !== undefined && (isC || event.key === "Enter")) {
      if (step !== origin) link(origin, step);
      setStarted(undefined);
    } else if (step !== undefined && isC) setStarted(step);
    else if (event.key === "Delete" || event.key === "Backspace") {
      const edge = links.find(({ id }) => id === (focused("edge") ?? (selection?.kind === "link" && selection.id)));
      if (step !== undefined) remove(step);
      else if (edge && !edge.isFound) unlink(edge);
      else return;
      event.currentTarget.focus();
    } else return;
    event.preventDefault();
    event.stopPropagation();
  }

  return { origin, onKeyDown };
}
