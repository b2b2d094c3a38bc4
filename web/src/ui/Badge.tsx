import "./Badge.css";

import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

export type Tone = "neutral" | "accent" | "success" | "danger" | "warning" | "info";

interface BadgeProps {
  tone?: Tone;
  icon?: LucideIcon;
  title?: string;
  children: ReactNode;
}

export function Badge({ tone = "neutral", icon: Icon, title, children }: BadgeProps): ReactNode {
  return (
    <span className={`badge tone-${tone}`} title={title}>
      {Icon && <Icon size={13} />}
      {children}
    </span>
  );
}
