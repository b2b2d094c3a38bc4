import { keepPreviousData, useQuery } from "@tanstack/react-query";

import { api, ApiError, type ErrorDetail } from "../../api";
import type { EditedKind } from "./kinds";
import { useDebounced } from "./useDebounced";

/** The body of a check or a preview. */
export interface Unsaved {
  replaces?: string;
  name?: string;
  text: string;
}

interface Findings {
  errors: ErrorDetail[];
  warnings: string[];
}

export interface Check extends Findings {
  /** While it is `checking`, the findings are those of an earlier text. */
  state: "blank" | "checking" | "checked" | "unavailable";
}

const NOTHING: Findings = { errors: [], warnings: [] };
const REFUSALS = [400, 403, 409];

async function findingsOf(kind: EditedKind, unsaved: Unsaved, signal: AbortSignal): Promise<Findings> {
  try {
    return { ...NOTHING, ...(await api.post<{ warnings: string[] }>(`/drafts/${kind}/check`, unsaved, { signal })) };
  } catch (error) {
    if (!(error instanceof ApiError && REFUSALS.includes(error.status))) throw error;
    return { errors: error.details.length > 0 ? error.details : [{ message: error.message }], warnings: [] };
  }
}

/** What a save would find, asked after each pause in the typing. */
export function useCheck(kind: EditedKind, unsaved: Unsaved): Check {
  const latest = JSON.stringify(unsaved);
  const settled = useDebounced(latest);
  const asked = JSON.parse(settled) as Unsaved;
  const { data, isError, isPlaceholderData } = useQuery({
    queryKey: ["check", kind, asked],
    queryFn: ({ signal }) => findingsOf(kind, asked, signal),
    enabled: asked.text.trim() !== "",
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  if (unsaved.text.trim() === "") return { ...NOTHING, state: "blank" };
  if (isError) return { ...NOTHING, state: "unavailable" };
  return { ...(data ?? NOTHING), state: !data || isPlaceholderData || settled !== latest ? "checking" : "checked" };
}
