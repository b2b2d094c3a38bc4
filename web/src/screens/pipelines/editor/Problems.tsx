import { CircleCheck } from "lucide-react";
import type { ReactNode } from "react";

import { useTexts } from "../../../i18n";
import { Button, ErrorNotice, Notice } from "../../../ui";
import { useEditing } from "./editing";
import { texts } from "./texts";
import type { Check } from "./useCheck";

interface ProblemsProps {
  check: Check;
  /** There are no fields then, so every fault is listed. */
  isText: boolean;
  isEmpty: boolean;
  wasRefused: boolean;
  /** Shows the errors of a step, or of the settings. */
  onReveal: (step: string | undefined) => void;
}

/** The errors that no field shows, and the way to those that one does. */
export function Problems({ check, isText, isEmpty, wasRefused, onReveal }: ProblemsProps): ReactNode {
  const t = useTexts(texts);
  const { faults } = useEditing();
  const places = isText ? [] : [...new Set(faults.filter(({ field }) => field !== undefined).map(({ step }) => step))];
  const general = isText
    ? check.faults
        .filter(({ field }) => field !== "name")
        .map(({ line, message, hint }) => (line ? t.line(line) : "") + message + (hint ? ` (${hint})` : ""))
    : faults.filter(({ field }) => field === undefined).map(({ message }) => message);
  const lines = wasRefused && faults.length > 0 ? [t.notSaved, ...general] : general;

  return (
    <section className="pipeline-problems" aria-label={t.problems}>
      <ErrorNotice error={check.failure} />
      {lines.length + places.length > 0 && (
        <Notice tone="danger">
          {lines.join("\n")}
          {places.length > 0 && (
            <div className="row">
              {t.errorsIn}
              {places.map((step) => (
                <Button key={step ?? ""} size="small" onClick={() => onReveal(step)}>
                  {step ?? t.settings}
                </Button>
              ))}
            </div>
          )}
        </Notice>
      )}
      {check.warnings.length > 0 && <Notice tone="warning">{check.warnings.join("\n")}</Notice>}
      {faults.length + check.warnings.length === 0 && !check.failure && !isEmpty && (
        <p className="row muted small">
          {check.isCurrent && <CircleCheck size={14} className="status-icon tone-success" />}
          {check.isCurrent ? t.passes : t.checking}
        </p>
      )}
    </section>
  );
}
