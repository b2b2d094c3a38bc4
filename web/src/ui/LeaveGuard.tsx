import { type ReactNode, useEffect } from "react";
import { useBlocker } from "react-router";

import { useTexts } from "../i18n";
import { ConfirmDialog } from "./ConfirmDialog";
import { texts } from "./texts";

/** The options of a navigation that follows a save or a deletion, and so needs no question. */
export const UNGUARDED = { state: { unguarded: true } };

/** Asks before unsaved changes are left. A page may have one at a time. */
export function LeaveGuard({ when }: { when: boolean }): ReactNode {
  const t = useTexts(texts);
  const blocker = useBlocker(
    ({ currentLocation: from, nextLocation: to, historyAction }) =>
      when && from.pathname !== to.pathname && (historyAction === "POP" || !to.state?.unguarded),
  );
  useEffect(() => {
    if (!when) return;
    const ask = (event: Event): void => event.preventDefault();
    addEventListener("beforeunload", ask);
    return () => removeEventListener("beforeunload", ask);
  }, [when]);

  if (blocker.state !== "blocked") return null;
  return (
    <ConfirmDialog
      title={t.unsaved}
      confirmLabel={t.leave}
      danger
      onConfirm={() => blocker.proceed()}
      onClose={() => blocker.reset()}
    >
      {t.unsavedHint}
    </ConfirmDialog>
  );
}
