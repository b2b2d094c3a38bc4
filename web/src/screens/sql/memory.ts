import { useIdentity } from "../../api";
import { type Stored, stored, useStored } from "../../browser/stored";

const MOST_RECENT = 30;
/** Longer ones would soon fill the browser's storage. */
const MOST_CHARACTERS = 50_000;
const stores = new Map<string, Stored>();

/** By user, so that the next one at this browser does not get this one's queries. */
export function useOwnStore(name: "draft" | "recent"): Stored {
  return storeOf(`sql.${name}.${useIdentity().name}`);
}

function storeOf(key: string): Stored {
  const store = stores.get(key) ?? stored(key);
  stores.set(key, store);
  return store;
}

export interface RecentQuery {
  text: string;
  time: number;
}

export interface Recent {
  queries: RecentQuery[];
  add: (text: string) => void;
  clear: () => void;
}

function parse(json: string | null): RecentQuery[] {
  try {
    return (JSON.parse(json ?? "[]") as RecentQuery[]).filter(({ text }) => typeof text === "string");
  } catch {
    return [];
  }
}

export function useRecent(): Recent {
  const store = useOwnStore("recent");
  const queries = parse(useStored(store));
  return {
    queries,
    add(text) {
      if (text.length > MOST_CHARACTERS) return;
      const others = queries.filter((query) => query.text !== text);
      store.set(JSON.stringify([{ text, time: Date.now() }, ...others].slice(0, MOST_RECENT)));
    },
    clear: () => store.set(null),
  };
}
