import { CircleAlert, CircleCheck, LoaderCircle, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";

import type { ErrorDetail } from "../../api";
import { useTexts } from "../../i18n";
import { Badge } from "../../ui";
import { texts } from "./texts";
import type { Check } from "./useCheck";

export function CheckBadge({ check: { state, errors, warnings } }: { check: Check }): ReactNode {
  const t = useTexts(texts);
  if (state === "blank") return null;
  if (state === "checking") return <Badge icon={LoaderCircle}>{t.checking}</Badge>;
  if (state === "unavailable")
    return (
      <Badge tone="warning" icon={TriangleAlert}>
        {t.unchecked}
      </Badge>
    );
  if (errors.length > 0)
    return (
      <Badge tone="danger" icon={CircleAlert}>
        {t.errorCount(errors.length)}
      </Badge>
    );
  if (warnings.length > 0)
    return (
      <Badge tone="warning" icon={TriangleAlert}>
        {t.warningCount(warnings.length)}
      </Badge>
    );
  return (
    <Badge tone="success" icon={CircleCheck}>
      {t.noErrors}
    </Badge>
  );
}

interface ProblemsProps {
  check: Check;
  /** Whether it lies in the text that is being edited. */
  isHere: (error: ErrorDetail) => boolean;
  onReveal: (error: ErrorDetail) => void;
}

export function Problems({ check: { errors, warnings }, isHere, onReveal }: ProblemsProps): ReactNode {
  const t = useTexts(texts);
  if (errors.length + warnings.length === 0) return null;
  return (
    <ul className="definition-problems" aria-label={t.problems}>
      {errors.map((error, position) => (
        <li key={position} className="tone-danger">
          <CircleAlert size={15} />
          <span className="grow">
            {error.message}
            {error.hint && <span className="muted"> — {error.hint}</span>}
          </span>
          {error.line && isHere(error) ? (
            <button type="button" onClick={() => onReveal(error)}>
              {t.line(error.line)}
            </button>
          ) : (
            <span className="muted">{[error.file, error.line].filter(Boolean).join(":")}</span>
          )}
        </li>
      ))}
      {warnings.map((warning, position) => (
        <li key={`warning ${position}`} className="tone-warning">
          <TriangleAlert size={15} />
          <span className="grow">{warning}</span>
        </li>
      ))}
    </ul>
  );
}
