import { Play } from "lucide-react";
import { type ReactNode, useState } from "react";

import { type Definition, ExactNumber, type Json, type JsonObject, type Run, useStartRun, valueText } from "../../api";
import { useTexts } from "../../i18n";
import { Button, Checkbox, commonTexts, Dialog, ErrorNotice, Field, Input, Notice, Select } from "../../ui";
import type { EditedKind } from "./kinds";
import { texts } from "./texts";

interface Parameter {
  name: string;
  type: string;
  initial: string;
  description?: string;
}

const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
const TRUTHS = ["true", "false"].map((value) => ({ value, label: value }));

export function parametersOf({ definition }: Definition): Parameter[] {
  return Object.entries((definition?.params ?? {}) as Record<string, JsonObject | null>).map(([name, declared]) => ({
    name,
    type: String(declared?.type ?? (declared?.default instanceof ExactNumber ? "number" : typeof declared?.default)),
    initial: valueText(declared?.default ?? ""),
    description: declared?.description?.toString(),
  }));
}

export function isIncremental({ definition }: Definition): boolean {
  return definition?.materialize === "incremental";
}

/** What is no number goes as text, for the server to refuse. */
function typedValue({ type }: Parameter, text: string): Json {
  if (type === "boolean") return text === "true";
  return type === "number" && NUMBER.test(text.trim()) ? new ExactNumber(text.trim()) : text;
}

interface RunDialogProps {
  kind: EditedKind;
  definition: Definition;
  onStarted: (run: Run) => void;
  onClose: () => void;
}

export function RunDialog({ kind, definition, onStarted, onClose }: RunDialogProps): ReactNode {
  const t = useTexts(texts);
  const common = useTexts(commonTexts);
  const parameters = parametersOf(definition);
  const [typed, setTyped] = useState<ReadonlyMap<string, string>>(new Map());
  const [isFull, setFull] = useState(false);
  const start = useStartRun(kind);
  const textOf = ({ name, initial }: Parameter): string => typed.get(name) ?? initial;

  function submit(): void {
    const params = Object.fromEntries(parameters.map((own) => [own.name, typedValue(own, textOf(own))]));
    start.mutate({ id: definition.id, params, full_refresh: isFull }, { onSuccess: onStarted });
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
    <Dialog title={t.runNamed(definition.name)} onClose={onClose} onSubmit={submit} footer={footer}>
      {parameters.map((parameter) => {
        const set = (text: string): void => setTyped(new Map(typed).set(parameter.name, text));
        return (
          <Field key={parameter.name} label={parameter.name} hint={parameter.description}>
            {parameter.type === "boolean" ? (
              <Select value={textOf(parameter)} options={TRUTHS} onChange={set} />
            ) : (
              <Input value={textOf(parameter)} onChange={({ target }) => set(target.value)} />
            )}
          </Field>
        );
      })}
      {isIncremental(definition) && <Checkbox label={t.fullRefresh} checked={isFull} onChange={setFull} />}
      {isFull && <Notice tone="warning">{t.fullRefreshHint}</Notice>}
      {parameters.length === 0 && !isIncremental(definition) && <p>{t.noOptions}</p>}
      <ErrorNotice error={start.error} />
    </Dialog>
  );
}
