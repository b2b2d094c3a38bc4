import type { XYPosition } from "@xyflow/react";

import { type Link, linkId } from "../dag/links";
import { freePosition } from "../dag/positions";
import { isSameName, type StepKind, type StepOutline } from "../file/outline";
import { addStep, connect, disconnect, placeSteps, removeStep, together } from "../file/stepEdits";
import { freeName, useEditing } from "./editing";
import { stepField } from "./faults";

/** What the palette offers. */
export interface Offer {
  kind: StepKind;
  subject: string;
}

interface StepActions {
  /** The step that already runs a transform or a model, which cannot run twice. */
  holderOf: (offer: Offer) => StepOutline | undefined;
  add: (offer: Offer, position?: XYPosition) => void;
  remove: (name: string) => void;
  link: (from: string, to: string) => void;
  unlink: (link: Link) => void;
}

export function useStepActions(): StepActions {
  const { outline, links, positions, selection, select, reshape } = useEditing();

  function holderOf({ kind, subject }: Offer): StepOutline | undefined {
    if (kind === "compute" || kind === "graph") return undefined;
    return outline.steps.find((step) => step.kind === kind && isSameName(step.subject, subject));
  }

  return {
    holderOf,
    add(offer, position = freePosition(positions, selection?.id)) {
      const holder = holderOf(offer);
      if (holder) return select({ kind: "step", id: holder.name });
      const name = freeName(offer.kind === "compute" ? offer.kind : offer.subject, positions.keys());
      reshape(
        together(addStep(name, offer.kind, offer.subject), placeSteps(new Map([[name, position]]))),
        stepField(name),
      );
      select({ kind: "step", id: name });
    },
    remove(name) {
      reshape(removeStep(name), stepField(name));
      select(null);
    },
    link(from, to) {
      const id = linkId(from, to);
      if (!links.some((link) => link.id === id && !link.isFound)) reshape(connect(from, to), stepField(to, "after"));
      select({ kind: "link", id });
    },
    unlink({ source, target }) {
      reshape(disconnect(source, target), stepField(target, "after"));
      select(null);
    },
  };
}
