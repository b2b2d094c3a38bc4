import "./States.css";

import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, Compass, Inbox, LoaderCircle, type LucideIcon, RotateCw } from "lucide-react";
import type { ReactNode } from "react";

import { ApiError } from "../api";
import { useTexts } from "../i18n";
import { Button, LinkButton } from "./Button";
import { ErrorNotice, ErrorText } from "./Notice";
import { useTitle } from "./Screen";
import { texts } from "./texts";

export function Loading({ label }: { label?: string }): ReactNode {
  const t = useTexts(texts);
  return (
    <div className="state muted" role="status" data-state="loading">
      <LoaderCircle className="spin" size={22} />
      {label ?? t.loading}
    </div>
  );
}

interface EmptyProps {
  title?: string;
  hint?: ReactNode;
  icon?: LucideIcon;
  action?: ReactNode;
}

export function Empty({ title, hint, icon: Icon = Inbox, action }: EmptyProps): ReactNode {
  const t = useTexts(texts);
  return (
    <div className="state" data-state="empty">
      <span className="state-icon tone-accent">
        <Icon size={22} />
      </span>
      <p className="state-title">{title ?? t.nothing}</p>
      {hint && <p className="state-hint">{hint}</p>}
      {action}
    </div>
  );
}

export function Failed({ error, onRetry }: { error: unknown; onRetry?: () => unknown }): ReactNode {
  const t = useTexts(texts);
  const status = error instanceof ApiError ? error.status : 0;
  return (
    <div className="state" role="alert" data-state="failed">
      <span className="state-icon tone-danger">
        <CircleAlert size={22} />
      </span>
      <p className="state-title">{status === 403 ? t.denied : status === 404 ? t.missing : t.loadFailed}</p>
      <p className="state-hint">
        <ErrorText error={error} />
      </p>
      {onRetry && status !== 403 && (
        <Button icon={RotateCw} onClick={() => onRetry()}>
          {t.retry}
        </Button>
      )}
    </div>
  );
}

export function NotFound(): ReactNode {
  const t = useTexts(texts);
  useTitle(t.notFound);
  return (
    <Empty icon={Compass} title={t.notFound} hint={t.notFoundHint} action={<LinkButton to="/">{t.home}</LinkButton>} />
  );
}

interface AsyncProps<T> {
  query: UseQueryResult<T>;
  isEmpty?: (data: T) => boolean;
  empty?: ReactNode;
  children: (data: T) => ReactNode;
}

/** Tells loading, failed and empty apart. If a later reading fails, the data stays under the error, with any edits. */
export function Async<T>({
  query: { data, error, refetch },
  isEmpty,
  empty = <Empty />,
  children,
}: AsyncProps<T>): ReactNode {
  const t = useTexts(texts);
  if (data === undefined) return error ? <Failed error={error} onRetry={refetch} /> : <Loading />;
  return (
    <>
      <ErrorNotice
        error={error}
        action={
          <Button size="small" onClick={() => refetch()}>
            {t.retry}
          </Button>
        }
      />
      {isEmpty?.(data) ? empty : children(data)}
    </>
  );
}
