import type { ReactNode } from "react";

import type { Page } from "../api";
import { useFormat, useTexts } from "../i18n";
import { Button } from "./Button";
import { texts } from "./texts";

interface PagerProps {
  page: Omit<Page<unknown>, "items"> | undefined;
  onChange: (page: number) => void;
}

/** Nothing, until there are items. */
export function Pager({ page: shown, onChange }: PagerProps): ReactNode {
  const t = useTexts(texts);
  const { number } = useFormat();
  if (!shown?.total) return null;
  const { page, page_size: size, total } = shown;
  const last = Math.min(page * size, total);
  return (
    <nav className="row" aria-label={t.pages}>
      <span className="grow muted small" aria-live="polite">
        {t.range(number((page - 1) * size + 1), number(last), number(total))}
      </span>
      <Button size="small" disabled={page <= 1} onClick={() => onChange(page - 1)}>
        {t.previous}
      </Button>
      <Button size="small" disabled={last >= total} onClick={() => onChange(page + 1)}>
        {t.next}
      </Button>
    </nav>
  );
}
