import { useState } from "react";

import type { Page } from "../../api";

const PAGE_SIZE = 50;

/** Pages a list that is all here. If the list shrinks, the last page stands in. */
export function usePaging<T>(all: T[]): [Page<T>, (page: number) => void] {
  const [wanted, setPage] = useState(1);
  const page = Math.max(1, Math.min(wanted, Math.ceil(all.length / PAGE_SIZE)));
  const items = all.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
  return [{ items, total: all.length, page, page_size: PAGE_SIZE }, setPage];
}
