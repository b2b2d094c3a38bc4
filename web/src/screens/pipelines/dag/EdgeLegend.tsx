import "./dag.css";

import type { ReactNode } from "react";

import { useTexts } from "../../../i18n";
import { texts } from "../texts";

export function EdgeLegend(): ReactNode {
  const t = useTexts(texts);
  return (
    <ul className="status-legend" aria-label={t.edges}>
      <li>
        <span className="pipeline-line" />
        {t.manualLegend}
      </li>
      <li title={t.foundHint}>
        <span className="pipeline-line pipeline-line-found" />
        {t.foundLegend}
      </li>
    </ul>
  );
}
