import type { Listing } from "../../api";
import { stored, useStored } from "../../browser/stored";
import { param, type QueryState, type Sort, useQueryState } from "../../ui";
import type { EditedKind } from "./kinds";

export type Order = Sort<NonNullable<Listing["sort"]>>;

/** By the names of their texts. */
export const ORDERS = {
  newest: { sort: "created", direction: "desc" },
  oldest: { sort: "created", direction: "asc" },
  lastChanged: { sort: "updated", direction: "desc" },
  firstChanged: { sort: "updated", direction: "asc" },
  nameAscending: { sort: "name", direction: "asc" },
  nameDescending: { sort: "name", direction: "desc" },
} as const satisfies Record<string, Order>;
export type OrderName = keyof typeof ORDERS;
export const ORDER_NAMES = Object.keys(ORDERS) as OrderName[];

const PARAMS = {
  search: param.text(),
  has_schedule: param.choice(["", "true", "false"], ""),
  sort: param.choice(["", "created", "updated", "name"], ""),
  direction: param.choice(["", "asc", "desc"], ""),
  page: param.integer(1),
  /** The number of the one whose history is open. */
  history: param.integer(null, 0),
  history_page: param.integer(1),
};
const CHOSEN_ORDERS = { transforms: stored("transforms.order"), models: stored("models.order") };

type State = QueryState<typeof PARAMS>;

interface ListView {
  state: State;
  order: OrderName;
  listing: Listing;
  update: (change: Partial<State>) => void;
  /** Goes back to the first page. */
  filter: (change: Partial<State>) => void;
  setOrder: (order: Order) => void;
}

function nameOf(sort: string, direction: string): OrderName | undefined {
  return ORDER_NAMES.find((name) => ORDERS[name].sort === sort && ["", ORDERS[name].direction].includes(direction));
}

/** The list's state, in the address. Where that names no order, the one that the user last chose applies. */
export function useListing(kind: EditedKind): ListView {
  const [state, update] = useQueryState(PARAMS);
  const chosen = useStored(CHOSEN_ORDERS[kind]);
  const order = nameOf(state.sort, state.direction) ?? ORDER_NAMES.find((name) => name === chosen) ?? "newest";
  const { search, has_schedule: hasSchedule, page } = state;
  return {
    state,
    order,
    listing: { search, has_schedule: hasSchedule ? hasSchedule === "true" : undefined, page, ...ORDERS[order] },
    update,
    filter: (change) => update({ ...change, page: 1 }),
    setOrder({ sort, direction }) {
      CHOSEN_ORDERS[kind].set(nameOf(sort, direction) ?? null);
      update({ sort, direction, page: 1 });
    },
  };
}
