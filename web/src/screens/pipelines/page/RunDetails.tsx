import { type ReactNode, useEffect, useRef } from "react";
import { Link } from "react-router";

import { type JsonObject, type Run, type Step, stringifyExact } from "../../../api";
import { useFormat, useTexts } from "../../../i18n";
import { Button, classes, commonTexts, Facts, Notice, StatusBadge, StatusIcon } from "../../../ui";
import { subjectAddress } from "../addresses";
import { texts as pipelineTexts } from "../texts";
import { texts } from "./texts";

const NOTIFICATION_STATES = ["due", "sending", "sent"] as const;

function StepRow({ step, isSelected }: { step: Step; isSelected: boolean }): ReactNode {
  const t = { ...useTexts(pipelineTexts), ...useTexts(texts) };
  const common = useTexts(commonTexts);
  const { duration, number } = useFormat();
  const ref = useRef<HTMLLIElement>(null);
  useEffect(() => {
    if (isSelected) ref.current?.scrollIntoView({ block: "nearest" });
  }, [isSelected]);

  const address = subjectAddress(step.kind, step.subject);
  const facts = [
    common[step.status],
    step.status === "success" && step.kind !== "compute" && t.rows(step.rows),
    step.rows_rejected > 0 && t.rejected(number(step.rows_rejected)),
    step.branch !== null && t.branch(String(step.branch)),
    step.attempts !== null && step.attempts > 1 && t.attempts(step.attempts),
  ];
  return (
    <li ref={ref} aria-current={isSelected || undefined}>
      <StatusIcon status={step.status} size={16} />
      <div className="grow">
        {address ? <Link to={address}>{step.name}</Link> : <b>{step.name}</b>}{" "}
        <span className="muted small">{facts.filter(Boolean).join(" · ")}</span>
        {step.reason && (
          <pre className={classes(step.status === "failed" ? "field-error" : "muted")}>{step.reason}</pre>
        )}
      </div>
      {step.started_at && <span className="muted small">{duration(step.duration_ms)}</span>}
    </li>
  );
}

function JsonBlock({ title, value }: { title: string; value: JsonObject }): ReactNode {
  return (
    <details className="pipeline-json" aria-label={title} open>
      <summary>{title}</summary>
      <pre>{stringifyExact(value, 2)}</pre>
    </details>
  );
}

interface RunDetailsProps {
  run: Run;
  selectedStep: string;
  onOpen: (runId: number) => void;
}

export function RunDetails({ run, selectedStep, onOpen }: RunDetailsProps): ReactNode {
  const t = { ...useTexts(pipelineTexts), ...useTexts(texts) };
  const { dateTime, duration, number } = useFormat();
  const { retry_of: earlier, notification } = run;
  const facts: [string, ReactNode][] = [
    [t.status, <StatusBadge key="status" status={run.status} />],
    [t.trigger, t[run.trigger]],
    [t.startedBy, run.started_by],
    [t.start, dateTime(run.started_at)],
    [t.end, dateTime(run.ended_at)],
    [t.duration, duration(run.duration_ms)],
    [t.rowsWritten, number(run.rows)],
  ];
  if (earlier !== null) {
    facts.push([
      t.retryOf,
      <Button key="earlier" size="small" onClick={() => onOpen(earlier)}>
        {t.runTitle(earlier)}
      </Button>,
    ]);
  }
  if (notification !== null) {
    const state = NOTIFICATION_STATES.find((known) => known === notification);
    facts.push([t.notification, state ? t[state] : notification]);
  }
  return (
    <>
      {run.error && <Notice tone={run.status === "failed" ? "danger" : "warning"}>{run.error}</Notice>}
      <Facts items={facts} />
      {run.steps.length > 0 && (
        <div>
          <h3>{t.steps}</h3>
          <ul className="pipeline-run-steps" aria-label={t.steps}>
            {run.steps.map((step) => (
              <StepRow key={step.name} step={step} isSelected={step.name === selectedStep} />
            ))}
          </ul>
        </div>
      )}
      <JsonBlock title={t.parameters} value={run.params} />
      <JsonBlock title={t.context} value={run.context} />
    </>
  );
}
