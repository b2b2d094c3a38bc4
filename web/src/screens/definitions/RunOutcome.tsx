import { X } from "lucide-react";
import type { ReactNode } from "react";

import { isActive, useCancelRun } from "../../api";
import { useFormat, useTexts } from "../../i18n";
import { Button, commonTexts, ErrorNotice, IconButton, Notice, toast } from "../../ui";
import { texts } from "./texts";
import { useFollowedRun } from "./useFollowedRun";

export function CancelRunButton({ runId }: { runId: number }): ReactNode {
  const t = useTexts(texts);
  const cancel = useCancelRun();
  return (
    <Button
      size="small"
      busy={cancel.isPending || cancel.isSuccess}
      onClick={() => cancel.mutate(runId, { onError: toast.error })}
    >
      {t.stop}
    </Button>
  );
}

/** Follows the run that the user has just started. */
export function RunOutcome({ runId, onClose }: { runId: number; onClose: () => void }): ReactNode {
  const t = useTexts(texts);
  const common = useTexts(commonTexts);
  const { duration } = useFormat();
  const { data: run, error } = useFollowedRun(runId);
  const close = <IconButton icon={X} label={common.close} size="small" onClick={onClose} />;
  if (error) return <ErrorNotice error={error} action={close} />;
  if (!run || isActive(run.status))
    return <Notice action={<CancelRunButton runId={runId} />}>{t.runGoing(runId)}</Notice>;
  if (run.status === "success")
    return (
      <Notice tone="success" action={close}>
        {t.runSucceeded(runId, run.rows, duration(run.duration_ms))}
      </Notice>
    );
  if (run.status === "cancelled")
    return (
      <Notice tone="warning" action={close}>
        {t.runCancelled(runId)}
      </Notice>
    );
  return <Notice tone="danger" action={close}>{`${t.runFailed(runId)}\n${run.error ?? ""}`}</Notice>;
}
