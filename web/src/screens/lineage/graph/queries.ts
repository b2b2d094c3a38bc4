import { useQuery, type UseQueryResult } from "@tanstack/react-query";

import { api } from "../../../api";
import { credential } from "../../../api/credential";
import { type Graph, indexed, keyOf } from "./graph";
import type { Export } from "./types";

export const EXPORT_ROUTE = "/content-graph/export";

const EARLY_LIFE_MILLISECONDS = 5000;

/** A reading that waits for the screen, and the credential that made it. */
let early: { secret: string; answer: Promise<Export> } | undefined;

export function prefetchGraph(): void {
  const secret = credential.get();
  if (secret === null) return;
  early = { secret, answer: api.get<Export>(EXPORT_ROUTE) };
  // The screen shows a failure, if it opens.
  early.answer.catch(() => undefined);
  setTimeout(() => (early = undefined), EARLY_LIFE_MILLISECONDS);
}

function read(signal: AbortSignal): Promise<Export> {
  const answer = early?.secret === credential.get() ? early.answer : api.get<Export>(EXPORT_ROUTE, { signal });
  early = undefined;
  return answer;
}

/** Each request plans the whole project, so the graph is read once and walked here. */
export function useGraph(): UseQueryResult<Graph> {
  return useQuery({
    queryKey: [EXPORT_ROUTE, "indexed"],
    queryFn: async ({ signal }) => indexed(await read(signal)),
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
