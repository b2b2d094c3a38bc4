import type { UseMutationResult, UseQueryResult } from "@tanstack/react-query";

import { api, path } from "./client";
import { useChange, useGet } from "./queries";
import type { Definition, Direction, Id, JsonObject, Kind, Page, Summary } from "./types";

export type Listing = {
  search?: string;
  running?: boolean;
  has_schedule?: boolean;
  archived?: boolean;
  sort?: "created" | "updated" | "name";
  direction?: Direction;
  page?: number;
  page_size?: number;
};

/** It has either `text` or `definition`. Without an `id`, it is new. */
export interface Draft {
  id?: Id;
  name?: string;
  text?: string;
  definition?: JsonObject;
  revision?: number;
}

/** It keeps itself fresh, so that `running` follows the runs that others start. */
export function useDefinitions(kind: Kind, listing: Listing = {}): UseQueryResult<Page<Summary>> {
  return useGet<Page<Summary>>(`/${kind}`, {
    query: listing,
    keepPrevious: true,
    poll: (page) => (page?.items.some((item) => item.running) ? 1000 : 5000),
  });
}

export function useDefinition(kind: Kind, id: Id | undefined, archived?: boolean): UseQueryResult<Definition> {
  return useGet(id === undefined ? null : path`/${kind}/${id}`, { query: { archived }, exact: true });
}

export function useSaveDefinition(kind: Kind): UseMutationResult<Definition, Error, Draft> {
  return useChange(({ id, ...draft }: Draft) =>
    id === undefined
      ? api.post<Definition>(`/${kind}`, draft, { exact: true })
      : api.put<Definition>(path`/${kind}/${id}`, draft, { exact: true }),
  );
}

export function useDeleteDefinition(kind: Kind): UseMutationResult<null, Error, Id> {
  return useChange((id: Id) => api.delete(path`/${kind}/${id}`));
}
