import { type ReactNode, useEffect } from "react";
import { useBlocker } from "react-router";

import { useTexts } from "../i18n";
import { ConfirmDialog } from "./ConfirmDialog";
import { texts } from "./texts";
import { unsavedWork } from "./unsavedWork";

/** The options of a navigation that follows a save or a deletion, and so needs no question. */
export const UNGUARDED = { state: { unguarded: true } };

/** Asks before unsaved changes are left. A page may have one at a time. */
export function LeaveGuard({ when }: { when: boolean }): ReactNode {
  const blocker = useBlocker(
    ({ currentLocation: from, nextLocation: to, historyAction }) =>
      when && from.pathname !== to.pathname && (historyAction === "POP" || !to.state?.unguarded),
  );
  useEffect(() => {
    if (!when) return;
    const ask = (event: Event): void => event.preventDefault();
    addEventListener("beforeunload", ask);
    unsavedWork.set(true);
    return () => {
      removeEventListener("beforeunload", ask);
      unsavedWork.set(false);
    };
  }, [when]);

  if (blocker.state !== "blocked") return null;
  return <LeaveDialog onLeave={() => blocker.proceed()} onClose={() => blocker.reset()} />;
}

export function LeaveDialog({ onLeave, onClose }: { onLeave: () => void; onClose: () => void }): ReactNode {
  const t = useTexts(texts);
  return (
    <ConfirmDialog title={t.unsaved} confirmLabel={t.leave} danger onConfirm={onLeave} onClose={onClose}>
      {t.unsavedHint}
    </ConfirmDialog>
  );
}
