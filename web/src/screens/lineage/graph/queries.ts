import { useQuery, type UseQueryResult } from "@tanstack/react-query";

import { api } from "../../../api";
import { type Graph, indexed, keyOf } from "./graph";
import type { Export } from "./types";

export const EXPORT_ROUTE = "/content-graph/export";

/** Each request plans the whole project, so the graph is read once and walked here. */
export function useGraph(): UseQueryResult<Graph> {
  return useQuery({
    queryKey: [EXPORT_ROUTE, "indexed"],
    queryFn: async ({ signal }) => indexed(await api.get<Export>(EXPORT_ROUTE, { signal })),
    structuralSharing: false,
  });
}

/** By the keys of their columns. They are read once for each reading of the graph. */
export function useExpressions(graph: Graph): UseQueryResult<Map<string, string | undefined>> {
  return useQuery({
    queryKey: [EXPORT_ROUTE, "expressions", graph.generatedAt],
    async queryFn() {
      const { nodes } = await api.get<Export>(EXPORT_ROUTE, { query: { expressions: true } });
      return new Map(
        nodes.flatMap(({ id, columns }) =>
          columns.map(({ name, expression }) => [keyOf({ node: id, column: name }), expression] as const),
        ),
      );
    },
    staleTime: Infinity,
  });
}
