import type { ReactNode } from "react";

import { useTexts } from "../i18n";
import { Button } from "./Button";
import { Dialog } from "./Dialog";
import { ErrorNotice } from "./Notice";
import { texts } from "./texts";

interface ConfirmDialogProps {
  title: string;
  confirmLabel: string;
  onConfirm: () => void;
  onClose: () => void;
  danger?: boolean;
  busy?: boolean;
  /** Why the last attempt failed. */
  error?: unknown;
  children: ReactNode;
}

/** The focus starts at Cancel, so that a stray Enter does no harm. */
export function ConfirmDialog({
  title,
  confirmLabel,
  onConfirm,
  onClose,
  danger,
  busy,
  error,
  children,
}: ConfirmDialogProps): ReactNode {
  const t = useTexts(texts);
  const footer = (
    <>
      <Button onClick={onClose} data-autofocus>
        {t.cancel}
      </Button>
      <Button variant={danger ? "danger" : "primary"} busy={busy} onClick={onConfirm}>
        {confirmLabel}
      </Button>
    </>
  );
  return (
    <Dialog title={title} onClose={onClose} footer={footer}>
      {children}
      <ErrorNotice error={error} />
    </Dialog>
  );
}
