import { TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";

import { useTexts } from "../../i18n";
import { commonTexts, Menu } from "../../ui";
import { CROWD } from "./drawing/sizes";
import type { Part } from "./graph/part";
import { KINDS, type Spot } from "./graph/types";
import { KindIcon } from "./kinds";
import { texts } from "./texts";

interface SummaryProps {
  part: Part;
  depth: number;
  onSelect: (spot: Spot) => void;
}

/** Counts what is shown, and explains its signs. */
export function Summary({ part: { root, datasets, links }, depth, onSelect }: SummaryProps): ReactNode {
  const t = useTexts(texts);
  const common = useTexts(commonTexts);
  const broken = datasets.filter(({ problem, kind }) => problem !== null || kind === "missing");
  const counts = [t.nodes(datasets.length), t.edges(links.length), t.reached(depth)];
  return (
    <div className="lineage-summary small">
      <p role="status" aria-label={t.shown}>
        {counts.join(" · ")}
      </p>
      {root && links.length === 0 && <p className="muted">{t.noLinks}</p>}
      {broken.length > 0 && (
        <Menu
          label={t.brokenCount(broken.length)}
          showLabel
          size="small"
          variant="danger"
          icon={TriangleAlert}
          items={broken.map(({ id }) => ({ label: id, onSelect: () => onSelect({ node: id, column: null }) }))}
        />
      )}
      <ul className="lineage-legend muted" aria-label={common.legend}>
        {KINDS.filter((kind) => datasets.some((dataset) => dataset.kind === kind)).map((kind) => (
          <li key={kind}>
            <KindIcon of={{ kind }} small />
            {t[kind]}
          </li>
        ))}
        {datasets.length <= CROWD && (
          <>
            <li>
              <span className="lineage-stroke" />
              {t.values}
            </li>
            <li>
              <span className="lineage-stroke is-dashed" />
              {t.steering}
            </li>
          </>
        )}
      </ul>
    </div>
  );
}
