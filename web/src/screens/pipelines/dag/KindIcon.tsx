import { Boxes, CircleHelp, Network, Split, SquareFunction } from "lucide-react";
import type { ReactNode } from "react";

import type { StepKind } from "../file/outline";

const ICONS = { transform: SquareFunction, model: Boxes, graph: Network, compute: Split };

export function KindIcon({ kind }: { kind: StepKind | null | undefined }): ReactNode {
  const Icon = kind ? ICONS[kind] : CircleHelp;
  return <Icon size={16} className="pipeline-kind" />;
}
