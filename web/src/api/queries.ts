import {
  keepPreviousData,
  QueryClient,
  useMutation,
  type UseMutationResult,
  useQuery,
  type UseQueryResult,
} from "@tanstack/react-query";

import { api, type Query } from "./client";

// A failure is shown at once, with a button to retry. The server is often local, so being offline stops nothing.
export const queryClient = new QueryClient({
  defaultOptions: {
    queries: { retry: false, refetchOnWindowFocus: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
});

export interface GetOptions<T> {
  query?: Query;
  exact?: boolean;
  /** Shows the last answer while that for another route or query is on its way. */
  keepPrevious?: boolean;
  /** Milliseconds between readings. */
  poll?: number | false | ((data: T | undefined) => number | false);
}

/** Reads a route. A null route reads nothing. */
export function useGet<T>(
  route: string | null,
  { query = {}, exact, keepPrevious, poll }: GetOptions<T> = {},
): UseQueryResult<T> {
  return useQuery<T>({
    queryKey: [route, query],
    queryFn: ({ signal }) => api.get<T>(route ?? "", { query, exact, signal }),
    enabled: route !== null,
    placeholderData: keepPrevious ? keepPreviousData : undefined,
    refetchInterval: typeof poll === "function" ? ({ state }) => poll(state.data) : poll,
  });
}

/** Reads anew whatever is on the screen. */
export function refresh(): void {
  void queryClient.invalidateQueries();
}

/** A request that changes the project. Lists, history and lineage all depend on that, so all are read anew. */
export function useChange<Result, Input = void>(
  change: (input: Input) => Promise<Result>,
): UseMutationResult<Result, Error, Input> {
  return useMutation({ mutationFn: (input: Input) => change(input), onSuccess: refresh });
}
