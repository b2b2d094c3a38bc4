import type { ReactNode } from "react";

import type { Direction, Listing } from "../../../api";
import { useTexts } from "../../../i18n";
import { Checkbox, commonTexts, param, type QueryState, SearchBox, Select, Toolbar } from "../../../ui";
import { texts as pipelineTexts } from "../texts";
import { texts } from "./texts";

const ANSWERS = ["all", "true", "false"] as const;
const ORDERS = ["created_desc", "created_asc", "updated_desc", "updated_asc", "name_asc", "name_desc"] as const;

export const LIST_PARAMS = {
  search: param.text(),
  running: param.choice(ANSWERS, "all"),
  has_schedule: param.choice(ANSWERS, "all"),
  archived: param.flag(),
  order: param.choice(ORDERS, "created_desc"),
  page: param.integer(1),
};

type View = QueryState<typeof LIST_PARAMS>;

export const NO_FILTERS = { search: "", running: "all", has_schedule: "all", archived: false, page: 1 } as const;

export function isFiltered({ search, running, has_schedule, archived }: View): boolean {
  return search !== "" || running !== "all" || has_schedule !== "all" || archived;
}

export function listingOf({ order, running, has_schedule, ...rest }: View): Listing {
  const [sort, direction] = order.split("_") as [Listing["sort"], Direction];
  const wanted = (answer: string): boolean | undefined => (answer === "all" ? undefined : answer === "true");
  return { ...rest, sort, direction, running: wanted(running), has_schedule: wanted(has_schedule) };
}

export function ListFilters({ view, onChange }: { view: View; onChange: (change: Partial<View>) => void }): ReactNode {
  const t = useTexts(texts);
  const { schedule, noSchedule } = useTexts(pipelineTexts);
  const common = useTexts(commonTexts);
  const answers = (...labels: string[]) => ANSWERS.map((value, position) => ({ value, label: labels[position] ?? "" }));
  return (
    <Toolbar>
      <SearchBox label={t.search} value={view.search} onChange={(search) => onChange({ search })} />
      <Select
        aria-label={t.state}
        value={view.running}
        options={answers(t.anyState, common.running, t.notRunning)}
        onChange={(running) => onChange({ running })}
      />
      <Select
        aria-label={schedule}
        value={view.has_schedule}
        options={answers(t.anySchedule, t.scheduled, noSchedule)}
        onChange={(has_schedule) => onChange({ has_schedule })}
      />
      <Select
        aria-label={t.order}
        value={view.order}
        options={ORDERS.map((value) => ({ value, label: t[value] }))}
        onChange={(order) => onChange({ order })}
      />
      <Checkbox label={t.showDeleted} checked={view.archived} onChange={(archived) => onChange({ archived })} />
    </Toolbar>
  );
}
