import { TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";

import { useTexts } from "../../i18n";
import { Badge, StatusBadge } from "../../ui";
import type { Flow } from "./model";
import { texts } from "./texts";

export function FlowState({ flow: { problem, last_run: run } }: { flow: Flow }): ReactNode {
  const t = useTexts(texts);
  return (
    <span className="row">
      {run ? <StatusBadge status={run.status} /> : !problem && <Badge>{t.neverRun}</Badge>}
      {problem && (
        <Badge tone="warning" icon={TriangleAlert} title={problem}>
          {t.hasProblem}
        </Badge>
      )}
    </span>
  );
}
