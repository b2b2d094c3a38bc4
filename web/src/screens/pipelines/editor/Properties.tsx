import { Settings2, Trash2 } from "lucide-react";
import type { ReactNode } from "react";

import { useTexts } from "../../../i18n";
import { Button, Field, IconButton } from "../../../ui";
import { KindIcon } from "../dag/KindIcon";
import type { Link } from "../dag/links";
import type { StepOutline } from "../file/outline";
import { renameStep } from "../file/stepEdits";
import { texts as pipelineTexts } from "../texts";
import { useEditing } from "./editing";
import { stepField } from "./faults";
import { CodesInput, Errors, FailureFields, KeyField, SettingField } from "./fields";
import { GraphParams } from "./ParamFields";
import { ParentFields } from "./ParentFields";
import { SettingsForm } from "./SettingsForm";
import { ComputeFields, DefinitionField } from "./SubjectFields";
import { texts } from "./texts";
import { useStepActions } from "./useStepActions";

function StepForm({ step }: { step: StepOutline }): ReactNode {
  const t = useTexts(texts);
  const { positions, reshape, select } = useEditing();
  const { remove } = useStepActions();
  const { name, kind } = step;
  function rename(to: string): void {
    reshape(renameStep(name, to), stepField(name));
    select({ kind: "step", id: to });
  }
  return (
    <>
      <Errors field={stepField(name)} />
      <KeyField label={t.stepName} name={name} names={[...positions.keys()]} onRename={rename} />
      {kind === "compute" ? <ComputeFields step={step} /> : kind && <DefinitionField step={step} kind={kind} />}
      <SettingField setting="description" step={step} />
      {kind === "graph" && <GraphParams step={step} />}
      <ParentFields step={step} />
      <h3 className="pipeline-section">{t.execution}</h3>
      <FailureFields step={step} />
      <Button icon={Trash2} onClick={() => remove(name)}>
        {t.removeStep}
      </Button>
    </>
  );
}

function LinkForm({ link }: { link: Link }): ReactNode {
  const t = { ...useTexts(pipelineTexts), ...useTexts(texts) };
  const { outline, errorsOf } = useEditing();
  const { unlink } = useStepActions();
  const { source, target, codes } = link;
  const field = stepField(target, "after");
  if (link.isFound) return <p className="muted">{t.foundHint}</p>;
  const hasCodes = codes.length > 0 || outline.steps.some(({ name, kind }) => name === source && kind === "compute");
  return (
    <>
      {hasCodes ? (
        <Field label={t.codes} hint={t.codesHint} errors={errorsOf(field)}>
          <CodesInput from={source} to={target} codes={codes} />
        </Field>
      ) : (
        <>
          <Errors field={field} />
          <p className="muted small">{t.noCodes}</p>
        </>
      )}
      <Button icon={Trash2} onClick={() => unlink(link)}>
        {t.removeEdge}
      </Button>
    </>
  );
}

/** The form of the selected step or edge, or else of the pipeline. */
export function Properties({ nameField }: { nameField: ReactNode }): ReactNode {
  const t = useTexts(texts);
  const { outline, links, selection, select } = useEditing();
  // A step's form is keyed by position, so that it keeps the focus when the step is renamed.
  const position = outline.steps.findIndex(({ name }) => selection?.kind === "step" && selection.id === name);
  const step = outline.steps[position];
  const link = links.find(({ id }) => selection?.kind === "link" && selection.id === id);
  const title = step?.name ?? (link ? `${link.source} → ${link.target}` : t.settings);
  return (
    <section className="pipeline-properties" aria-label={t.properties}>
      <header>
        {step && <KindIcon kind={step.kind} />}
        <h2 className="grow truncate" title={title}>
          {title}
        </h2>
        {(step ?? link) && <IconButton icon={Settings2} size="small" label={t.settings} onClick={() => select(null)} />}
      </header>
      <div key={link?.id ?? position} className="pipeline-form">
        {step ? <StepForm step={step} /> : link ? <LinkForm link={link} /> : <SettingsForm nameField={nameField} />}
      </div>
    </section>
  );
}
