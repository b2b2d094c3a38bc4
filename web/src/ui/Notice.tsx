import "./Notice.css";

import { CircleAlert, CircleCheck, Info, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";

import { ApiError, errorDetails } from "../api";
import { useTexts } from "../i18n";
import { texts } from "./texts";

const ICONS = { info: Info, success: CircleCheck, warning: TriangleAlert, danger: CircleAlert };

interface NoticeProps {
  tone?: keyof typeof ICONS;
  action?: ReactNode;
  children: ReactNode;
}

export function Notice({ tone = "info", action, children }: NoticeProps): ReactNode {
  const Icon = ICONS[tone];
  return (
    <div className={`notice tone-${tone}`} role={tone === "danger" ? "alert" : "status"}>
      <Icon size={16} />
      <div className="notice-text grow">{children}</div>
      {action}
    </div>
  );
}

/** An error's message, with its hint and the errors that came with it. */
export function ErrorText({ error }: { error: unknown }): ReactNode {
  const t = useTexts(texts);
  if (error instanceof ApiError && error.code === "network") return t.unreachable;
  const message = error instanceof Error ? error.message : String(error);
  const further = errorDetails(error).flatMap((detail) => [detail.message, detail.hint ?? ""]);
  return [message, ...new Set(further.filter((text) => !message.includes(text)))].join("\n");
}

/** Nothing, if there is no error. */
export function ErrorNotice({ error, action }: { error: unknown; action?: ReactNode }): ReactNode {
  if (!error) return null;
  return (
    <Notice tone="danger" action={action}>
      <ErrorText error={error} />
    </Notice>
  );
}
