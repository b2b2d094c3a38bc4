// The fields for what a step runs.
import { type ReactNode, useId, useMemo } from "react";

import { type Page, type Summary, useGet } from "../../../api";
import { useTexts } from "../../../i18n";
import { Field, Input, Select } from "../../../ui";
import { CodeEditor } from "../../../ui/editor";
import { useCompletion, useSchema } from "../../sql/schema";
import type { StepKind, StepOutline } from "../file/outline";
import { setStepSetting, setSubject } from "../file/stepEdits";
import { texts as pipelineTexts } from "../texts";
import { useEditing } from "./editing";
import { stepField } from "./faults";
import { texts } from "./texts";

export function ComputeFields({ step: { name, subject, settings } }: { step: StepOutline }): ReactNode {
  const t = useTexts(texts);
  const { errorsOf, edit, type } = useEditing();
  const connection = settings.get("connection") ?? "";
  const project = useSchema().data;
  const schema = useSchema(connection).data;
  // Native SQL names a table without its connection.
  const native = useMemo(
    () => schema && { ...schema, tables: schema.tables.map((table) => ({ ...table, connection: null })) },
    [schema],
  );
  const tables = useCompletion(native);
  const connections = [...new Set(["", ...(project?.connections ?? []), connection])];
  const [queryField, connectionField] = [stepField(name, "compute"), stepField(name, "connection")];
  return (
    <>
      <Field label={t.query} hint={t.queryHint} errors={errorsOf(queryField)}>
        <CodeEditor
          label={t.query}
          language="sql"
          height={168}
          tables={tables}
          value={subject}
          onChange={(sql) => type(setSubject(name, "compute", sql), queryField)}
        />
      </Field>
      <Field label={t.connection} errors={errorsOf(connectionField)}>
        <Select
          value={connection}
          options={connections.map((value) => ({ value, label: value || t.ownTables }))}
          onChange={(value) => edit(setStepSetting(name, "connection", value), connectionField)}
        />
      </Field>
    </>
  );
}

export function DefinitionField({ step: { name, subject }, kind }: { step: StepOutline; kind: StepKind }): ReactNode {
  const t = useTexts(pipelineTexts);
  const { errorsOf, type } = useEditing();
  const listId = useId();
  const found = useGet<Page<Summary>>(`/${kind}s`, { query: { search: subject, sort: "name" }, keepPrevious: true });
  const field = stepField(name, kind);
  return (
    <Field label={t[kind]} errors={errorsOf(field)}>
      <Input
        list={listId}
        value={subject}
        onChange={(event) => type(setSubject(name, kind, event.target.value), field)}
      />
      <datalist id={listId}>
        {found.data?.items.map((item) => (
          <option key={item.name} value={item.name} />
        ))}
      </datalist>
    </Field>
  );
}
