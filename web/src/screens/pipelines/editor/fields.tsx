import { type ReactNode, useState } from "react";

import { useTexts } from "../../../i18n";
import { Field, Input } from "../../../ui";
import { isSameName, type StepOutline } from "../file/outline";
import { setSetting } from "../file/settingEdits";
import { connect, setStepSetting } from "../file/stepEdits";
import { useEditing } from "./editing";
import { isBadCode, stepField } from "./faults";
import { texts } from "./texts";

interface SettingFieldProps {
  setting: "description" | "timezone" | "parallel" | "retries" | "retry_delay" | "timeout";
  /** Without it, the setting is the pipeline's. */
  step?: StepOutline;
  hint?: string;
  placeholder?: string;
  list?: string;
}

export function SettingField({ setting, step, hint, ...input }: SettingFieldProps): ReactNode {
  const t = useTexts(texts);
  const { outline, errorsOf, type } = useEditing();
  const field = step ? stepField(step.name, setting) : setting;
  const set = (value: string): void =>
    type(step ? setStepSetting(step.name, setting, value) : setSetting(setting, value), field);
  return (
    <Field label={t[setting]} hint={hint} errors={errorsOf(field)}>
      <Input
        value={(step ?? outline).settings.get(setting) ?? ""}
        onChange={(event) => set(event.target.value)}
        {...input}
      />
    </Field>
  );
}

export function FailureFields({ step }: { step?: StepOutline }): ReactNode {
  const t = useTexts(texts);
  const { settings } = useEditing().outline;
  return (
    <>
      <div className="pipeline-pair">
        <SettingField setting="retries" step={step} placeholder={settings.get("retries") ?? "0"} />
        <SettingField setting="retry_delay" step={step} placeholder={settings.get("retry_delay") ?? "1 second"} />
      </div>
      <SettingField setting="timeout" step={step} hint={t.timeoutHint} />
    </>
  );
}

interface KeyFieldProps {
  label: string;
  name: string;
  /** All the names that it must differ from, with its own. */
  names: string[];
  onRename: (name: string) => void;
}

/** A name that is a key in the file. It changes at Enter or on leaving, since half of one may be another's. */
export function KeyField({ label, name, names, onRename }: KeyFieldProps): ReactNode {
  const t = useTexts(texts);
  const [typed, setTyped] = useState<string>();
  const wanted = typed?.trim() ?? name;
  const isTaken = wanted !== name && names.some((other) => other !== name && isSameName(other, wanted));
  const errors = wanted === "" ? [t.needsName] : isTaken ? [t.nameTaken] : [];

  function finish(): void {
    if (errors.length === 0 && wanted !== name) onRename(wanted);
    setTyped(undefined);
  }
  return (
    <Field label={label} errors={errors} className="grow">
      <Input
        value={typed ?? name}
        onChange={(event) => setTyped(event.target.value)}
        onBlur={finish}
        onKeyDown={(event) => event.key === "Enter" && errors.length === 0 && finish()}
      />
    </Field>
  );
}

function codesOf(text: string): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}

interface CodesInputProps {
  from: string;
  to: string;
  codes: string[];
  label?: string;
}

export function CodesInput({ from, to, codes, label }: CodesInputProps): ReactNode {
  const t = useTexts(texts);
  const { type } = useEditing();
  // The file does not hold the comma that has just been typed.
  const [typed, setTyped] = useState("");
  return (
    <Input
      aria-label={label}
      {...(codes.some(isBadCode) && { "aria-invalid": true })}
      placeholder={t.anyCode}
      value={codesOf(typed).join() === codes.join() ? typed : codes.join(", ")}
      onChange={({ target: { value } }) => {
        setTyped(value);
        type(connect(from, to, codesOf(value)), stepField(to, "after"), from);
      }}
    />
  );
}

/** The errors of a field that has no single control. */
export function Errors({ field }: { field: string }): ReactNode {
  return useEditing()
    .errorsOf(field)
    .map((message, position) => (
      <p key={position} className="field-error small pipeline-error" role="alert" tabIndex={-1}>
        {message}
      </p>
    ));
}
