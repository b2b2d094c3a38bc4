import { RotateCw, Square, StepForward } from "lucide-react";
import { type ReactNode, useState } from "react";

import { type Id, type Run, useCancelRun, useRetryRun } from "../../../api";
import { useTexts } from "../../../i18n";
import { Button, ConfirmDialog } from "../../../ui";
import { texts } from "./texts";

export function CancelButton({ runId }: { runId: number }): ReactNode {
  const t = useTexts(texts);
  const cancel = useCancelRun();
  const [isAsking, setAsking] = useState(false);
  function close(): void {
    setAsking(false);
    cancel.reset();
  }
  return (
    <>
      <Button icon={Square} onClick={() => setAsking(true)}>
        {t.stop}
      </Button>
      {isAsking && (
        <ConfirmDialog
          title={t.stopTitle(runId)}
          confirmLabel={t.stopConfirm}
          danger
          busy={cancel.isPending}
          error={cancel.error}
          onConfirm={() => cancel.mutate(runId, { onSuccess: close })}
          onClose={close}
        >
          {t.stopHint}
        </ConfirmDialog>
      )}
    </>
  );
}

interface RetryButtonProps {
  id: Id;
  runId: number;
  resume?: boolean;
  onStarted: (run: Run) => void;
}

export function RetryButton({ id, runId, resume, onStarted }: RetryButtonProps): ReactNode {
  const t = useTexts(texts);
  const retry = useRetryRun();
  const [isAsking, setAsking] = useState(false);
  const action = resume ? "resume" : "retry";
  function close(): void {
    setAsking(false);
    retry.reset();
  }
  return (
    <>
      <Button icon={resume ? StepForward : RotateCw} onClick={() => setAsking(true)}>
        {t[action]}
      </Button>
      {isAsking && (
        <ConfirmDialog
          title={t[`${action}Title`](runId)}
          confirmLabel={t[action]}
          busy={retry.isPending}
          error={retry.error}
          onConfirm={() => retry.mutate({ id, runId, resume }, { onSuccess: onStarted })}
          onClose={close}
        >
          {t[`${action}Hint`]}
        </ConfirmDialog>
      )}
    </>
  );
}
