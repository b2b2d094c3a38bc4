import "./Status.css";

import { Ban, CircleCheck, CircleX, Clock, LoaderCircle, type LucideIcon, SkipForward } from "lucide-react";
import type { ReactNode } from "react";

import { type Status, STATUSES } from "../api";
import { useTexts } from "../i18n";
import { Badge, type Tone } from "./Badge";
import { classes } from "./classes";
import { texts } from "./texts";

export const STATUS_TONES: Record<Status, Tone> = {
  success: "success",
  failed: "danger",
  running: "info",
  pending: "neutral",
  skipped: "neutral",
  cancelled: "warning",
};

const ICONS: Record<Status, LucideIcon> = {
  success: CircleCheck,
  failed: CircleX,
  running: LoaderCircle,
  pending: Clock,
  skipped: SkipForward,
  cancelled: Ban,
};

/** It has no name of its own, so put the status's word beside it. */
export function StatusIcon({ status, size = 14 }: { status: Status; size?: number }): ReactNode {
  const Icon = ICONS[status];
  return (
    <Icon
      size={size}
      className={classes("status-icon", `tone-${STATUS_TONES[status]}`, status === "running" && "spin")}
    />
  );
}

export function StatusBadge({ status }: { status: Status }): ReactNode {
  const t = useTexts(texts);
  return (
    <Badge tone={STATUS_TONES[status]}>
      <StatusIcon status={status} />
      {t[status]}
    </Badge>
  );
}

export function StatusLegend({ statuses = STATUSES }: { statuses?: readonly Status[] }): ReactNode {
  const t = useTexts(texts);
  return (
    <ul className="status-legend" aria-label={t.legend}>
      {statuses.map((status) => (
        <li key={status}>
          <StatusIcon status={status} />
          {t[status]}
        </li>
      ))}
    </ul>
  );
}
