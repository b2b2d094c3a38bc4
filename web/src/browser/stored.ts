import { useSyncExternalStore } from "react";

export interface Stored {
  get: () => string | null;
  set: (value: string | null) => void;
  subscribe: (listener: () => void) => () => void;
}

/** A text that outlives the tab and is shared with the others. Where storage is forbidden, it lasts until a reload. */
export function stored(name: string): Stored {
  const key = `lineal.${name}`;
  const listeners = new Set<() => void>();
  let current: string | null = null;
  const announce = (value: string | null): void => {
    current = value;
    listeners.forEach((listener) => listener());
  };
  try {
    current = localStorage.getItem(key);
  } catch {
    // Storage is forbidden.
  }
  addEventListener("storage", (event) => {
    if (event.key === key || event.key === null) announce(event.newValue);
  });
  return {
    get: () => current,
    set(value) {
      try {
        if (value === null) localStorage.removeItem(key);
        else localStorage.setItem(key, value);
      } catch {
        // Storage is forbidden or full.
      }
      announce(value);
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}

export function useStored(value: Stored): string | null {
  return useSyncExternalStore(value.subscribe, value.get);
}
