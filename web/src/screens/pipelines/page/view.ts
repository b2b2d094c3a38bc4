// What the address of a pipeline's page holds.
import { PERIODS, type RunFilter, STATUSES, TRIGGERS } from "../../../api";
import { type Param, param, type QueryState } from "../../../ui";

export const PERIOD_CHOICES = [...PERIODS, "custom"] as const;

// A day past the end of its month would be read as one of the next.
const day: Param<string> = (text) =>
  text && /^\d{4}-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text) ? text : "";

export const PAGE_PARAMS = {
  run_id: param.integer(null),
  step: param.text(),
  status: param.choices(STATUSES),
  trigger: param.choices(TRIGGERS),
  period: param.choice(PERIOD_CHOICES, "all"),
  from: day,
  to: day,
  sort: param.choice(["started_at", "duration"], "started_at"),
  direction: param.choice(["asc", "desc"], "desc"),
  page: param.integer(1),
};

export type View = QueryState<typeof PAGE_PARAMS>;

export const NO_FILTERS: Partial<View> = { status: [], trigger: [], period: "all", from: "", to: "" };

export function isFiltered({ status, trigger, period }: View): boolean {
  return status.length > 0 || trigger.length > 0 || period !== "all";
}

export function isBackwards(from: string, to: string): boolean {
  return from !== "" && to !== "" && from > to;
}

/** Days are the browser's, as the times in the table are, and not the server's. */
export function filterOf({ status, trigger, period, from, to, sort, direction, page }: View): RunFilter {
  const filter = { status, trigger, sort, direction, page };
  if (period === "today") return { ...filter, from: new Date(new Date().setHours(0, 0, 0, 0)).toJSON() };
  if (period !== "custom") return { ...filter, period };
  if (isBackwards(from, to)) return filter;
  return {
    ...filter,
    from: from && new Date(`${from}T00:00`).toJSON(),
    to: to && new Date(`${to}T23:59:59.999`).toJSON(),
  };
}
