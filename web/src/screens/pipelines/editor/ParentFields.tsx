import { X } from "lucide-react";
import { type ReactNode, useState } from "react";

import { useTexts } from "../../../i18n";
import { Badge, Button, IconButton, Select } from "../../../ui";
import type { StepOutline } from "../file/outline";
import { connect, disconnect } from "../file/stepEdits";
import { texts as pipelineTexts } from "../texts";
import { useEditing } from "./editing";
import { stepField } from "./faults";
import { CodesInput, Errors } from "./fields";
import { texts } from "./texts";

/** The edges that lead to a step. */
export function ParentFields({ step: { name, after } }: { step: StepOutline }): ReactNode {
  const t = { ...useTexts(pipelineTexts), ...useTexts(texts) };
  const {
    outline: { steps },
    links,
    reshape,
  } = useEditing();
  const [choice, setChoice] = useState("");
  const field = stepField(name, "after");
  const candidates = steps
    .map((other) => other.name)
    .filter((other) => other !== name && after.every(({ step }) => step !== other));
  const chosen = candidates.includes(choice) ? choice : "";
  const branches = (parent: string): boolean =>
    steps.some((other) => other.name === parent && other.kind === "compute");

  return (
    <>
      <h3 className="pipeline-section">{t.runsAfter}</h3>
      <ul className="pipeline-parents" aria-label={t.runsAfter}>
        {after.map(({ step, codes }) => (
          <li key={step}>
            <span className="grow truncate" title={step}>
              {step}
            </span>
            {(branches(step) || codes.length > 0) && (
              <CodesInput from={step} to={name} codes={codes} label={t.codesOf(step)} />
            )}
            <IconButton
              icon={X}
              size="small"
              label={t.removeEdgeFrom(step)}
              onClick={() => reshape(disconnect(step, name), field)}
            />
          </li>
        ))}
        {links
          .filter(({ target, isFound }) => isFound && target === name)
          .map(({ id, source }) => (
            <li key={id}>
              <span className="grow truncate" title={source}>
                {source}
              </span>
              <Badge title={t.foundHint}>{t.foundLegend}</Badge>
            </li>
          ))}
      </ul>
      <Errors field={field} />
      <div className="row">
        <Select
          className="grow"
          aria-label={t.chooseParent}
          value={chosen}
          options={["", ...candidates].map((value) => ({ value, label: value || t.choose }))}
          onChange={setChoice}
        />
        <Button disabled={chosen === ""} onClick={() => reshape(connect(chosen, name), field)}>
          {t.connect}
        </Button>
      </div>
    </>
  );
}
