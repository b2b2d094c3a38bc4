import "./kinds.css";

import {
  Database,
  Eye,
  FileText,
  LayoutDashboard,
  type LucideIcon,
  Radio,
  Sigma,
  Table2,
  TriangleAlert,
  Unplug,
} from "lucide-react";
import type { ReactNode } from "react";

import type { Tone } from "../../ui";
import type { Dataset, Kind } from "./graph/types";

const LOOKS: Record<Kind, { icon: LucideIcon; tone: Tone }> = {
  source: { icon: Database, tone: "success" },
  file: { icon: FileText, tone: "success" },
  topic: { icon: Radio, tone: "success" },
  table: { icon: Table2, tone: "accent" },
  view: { icon: Eye, tone: "info" },
  step: { icon: Sigma, tone: "neutral" },
  exposure: { icon: LayoutDashboard, tone: "warning" },
  missing: { icon: Unplug, tone: "danger" },
};

type Looked = Pick<Dataset, "kind"> & Partial<Pick<Dataset, "problem">>;

export function toneOf({ kind, problem }: Looked): `tone-${Tone}` {
  return `tone-${problem ? "danger" : LOOKS[kind].tone}`;
}

export function KindIcon({ of, small }: { of: Looked; small?: boolean }): ReactNode {
  const Icon = of.problem ? TriangleAlert : LOOKS[of.kind].icon;
  return (
    <span className={`${small ? "lineage-glyph" : "lineage-icon"} ${toneOf(of)}`}>
      <Icon size={small ? 14 : 16} />
    </span>
  );
}
