import { Play } from "lucide-react";
import { type ReactNode, useState } from "react";

import { ExactNumber, fieldErrors, type Json, type Run, type Summary, useStartRun } from "../../api";
import { useTexts } from "../../i18n";
import { Button, Checkbox, commonTexts, Dialog, ErrorNotice, Field } from "../../ui";
import type { Param } from "./file/outline";
import { texts } from "./texts";
import { ValueInput } from "./ValueInput";

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?$/i;

interface RunDialogProps {
  pipeline: Summary;
  params: Param[];
  onStarted: (run: Run) => void;
  onClose: () => void;
}

function typed({ type }: Param, text: string): Json | undefined {
  if (type === "number") return JSON_NUMBER.test(text.trim()) ? new ExactNumber(text.trim()) : undefined;
  return type === "boolean" ? text === "true" : text;
}

/** Only the values that were changed are sent, and the server fills in the defaults. */
export function RunDialog({ pipeline, params, onStarted, onClose }: RunDialogProps): ReactNode {
  const t = useTexts(texts);
  const common = useTexts(commonTexts);
  const start = useStartRun("pipelines");
  const [values, setValues] = useState<ReadonlyMap<Param, string>>(new Map());
  const [misfits, setMisfits] = useState<Param[]>([]);
  const [fullRefresh, setFullRefresh] = useState(false);
  const errorsOf = (param: Param): string[] =>
    misfits.includes(param) ? [t.notNumber] : fieldErrors(start.error, `params.${param.name}`);

  function change(param: Param, text: string): void {
    setValues(new Map(values).set(param, text));
    setMisfits(misfits.filter((other) => other !== param));
    if (start.isError) start.reset();
  }

  function submit(): void {
    const given = [...values].map(([param, text]) => ({ param, value: typed(param, text) }));
    const refused = given.filter(({ value }) => value === undefined).map(({ param }) => param);
    setMisfits(refused);
    if (refused.length > 0 || start.isPending) return;
    const named = Object.fromEntries(given.map(({ param, value }) => [param.name, value ?? null]));
    start.mutate({ id: pipeline.id, params: named, full_refresh: fullRefresh }, { onSuccess: onStarted });
  }

  const footer = (
    <>
      <Button onClick={onClose}>{common.cancel}</Button>
      <Button type="submit" variant="primary" icon={Play} busy={start.isPending}>
        {t.run}
      </Button>
    </>
  );
  return (
    <Dialog title={t.runNamed(pipeline.name)} onClose={onClose} onSubmit={submit} footer={footer}>
      {params.map((param) => (
        <Field
          key={param.name}
          label={param.name}
          hint={[t[param.type], param.description].filter(Boolean).join(" · ")}
          errors={errorsOf(param)}
        >
          <ValueInput
            param={param}
            value={values.get(param) ?? param.default}
            onChange={(text) => change(param, text)}
          />
        </Field>
      ))}
      <Checkbox label={t.fullRefresh} checked={fullRefresh} onChange={setFullRefresh} />
      {params.every((param) => errorsOf(param).length === 0) && <ErrorNotice error={start.error} />}
    </Dialog>
  );
}
