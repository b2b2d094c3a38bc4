import { useMemo } from "react";

import { stored, useStored } from "../../browser/stored";
import { complete } from "./arrange";
import type { Positions } from "./geometry";
import type { View } from "./view";

export interface Layout {
  positions: Positions;
  /** Until it is, the tables are arranged anew whenever the relationships change. */
  isSaved: boolean;
  /** Saves all places, with these changed. */
  save: (moved?: Positions) => void;
  forget: () => void;
}

type SavedPlace = [table: string, x: number, y: number];

function isPlace(value: unknown): value is SavedPlace {
  return Array.isArray(value) && typeof value[0] === "string" && Number.isFinite(value[1]) && Number.isFinite(value[2]);
}

function parse(text: string | null): Positions {
  try {
    const places = (JSON.parse(text ?? "[]") as unknown[]).filter(isPlace);
    return new Map(places.map(([table, x, y]) => [table, { x, y }]));
  } catch {
    return new Map();
  }
}

/** The places of a view's tables, which this browser keeps. */
export function useLayout(view: View): Layout {
  const store = useMemo(() => stored(`schema-layout.${view.key}`), [view.key]);
  const saved = useStored(store);
  return useMemo(() => {
    const positions = complete(parse(saved), view.tables, view.relationships);
    return {
      positions,
      isSaved: saved !== null,
      save(moved = new Map()) {
        const all = [...new Map([...positions, ...moved])];
        store.set(JSON.stringify(all.map(([table, { x, y }]): SavedPlace => [table, Math.round(x), Math.round(y)])));
      },
      forget: () => store.set(null),
    };
  }, [saved, store, view]);
}
