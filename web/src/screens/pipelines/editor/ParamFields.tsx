import { Plus, Trash2 } from "lucide-react";
import type { ReactNode } from "react";

import { useTexts } from "../../../i18n";
import { Checkbox, Field, IconButton, Input, Select } from "../../../ui";
import { type Param, PARAM_TYPES, type StepOutline } from "../file/outline";
import {
  addParam,
  removeParam,
  renameParam,
  setDefault,
  setParamDescription,
  setParamRaw,
  setParamType,
} from "../file/settingEdits";
import { renameGraphParam, setGraphParam } from "../file/stepEdits";
import { texts as pipelineTexts } from "../texts";
import { ValueInput } from "../ValueInput";
import { freeName, useEditing } from "./editing";
import { stepField } from "./faults";
import { Errors, KeyField } from "./fields";
import { texts } from "./texts";

function ParamList({ field, onAdd, children }: { field: string; onAdd: () => void; children: ReactNode[] }): ReactNode {
  const t = { ...useTexts(pipelineTexts), ...useTexts(texts) };
  return (
    <>
      <div className="row pipeline-section">
        <h3 className="grow">{t.parameters}</h3>
        <IconButton icon={Plus} size="small" label={t.addParam} onClick={onAdd} />
      </div>
      <Errors field={field} />
      {children.length > 0 ? children : <p className="muted small">{t.noParams}</p>}
    </>
  );
}

interface ParamCardProps {
  name: string;
  names: string[];
  onRename: (name: string) => void;
  onRemove: () => void;
  children: ReactNode;
}

function ParamCard({ onRemove, children, ...key }: ParamCardProps): ReactNode {
  const t = useTexts(texts);
  return (
    <div className="pipeline-param" role="group" aria-label={key.name}>
      <div className="row">
        <KeyField label={t.paramName} {...key} />
        <IconButton icon={Trash2} label={t.remove(key.name)} onClick={onRemove} />
      </div>
      {children}
    </div>
  );
}

function PipelineParam({ param, names }: { param: Param; names: string[] }): ReactNode {
  const t = { ...useTexts(pipelineTexts), ...useTexts(texts) };
  const { errorsOf, edit, type } = useEditing();
  const { name } = param;
  const field = `params.${name}`;
  return (
    <ParamCard
      name={name}
      names={names}
      onRename={(to) => edit(renameParam(name, to), field)}
      onRemove={() => edit(removeParam(name), field)}
    >
      <div className="pipeline-pair">
        <Field label={t.type}>
          <Select
            value={param.type}
            options={PARAM_TYPES.map((value) => ({ value, label: t[value] }))}
            onChange={(chosen) => edit(setParamType(param, chosen), field)}
          />
        </Field>
        <Field label={t.default} errors={errorsOf(field)}>
          <ValueInput
            param={param}
            value={param.default}
            onChange={(value) => type(setDefault(name, param.type, value), field)}
          />
        </Field>
      </div>
      <Input
        aria-label={t.description}
        placeholder={t.description}
        value={param.description}
        onChange={(event) => type(setParamDescription(name, event.target.value), field, "description")}
      />
      <Checkbox
        className="small"
        label={t.raw}
        checked={param.raw}
        onChange={(isRaw) => edit(setParamRaw(name, isRaw), field)}
      />
      {param.raw && <p className="muted small">{t.rawHint}</p>}
    </ParamCard>
  );
}

// Cards are keyed by position, so that one keeps the focus when it is renamed.
export function PipelineParams(): ReactNode {
  const { outline, edit } = useEditing();
  const names = outline.params.map(({ name }) => name);
  return (
    <ParamList field="params" onAdd={() => edit(addParam(freeName("param", names)))}>
      {outline.params.map((param, position) => (
        <PipelineParam key={position} param={param} names={names} />
      ))}
    </ParamList>
  );
}

export function GraphParams({ step: { name: step, graphParams } }: { step: StepOutline }): ReactNode {
  const t = useTexts(texts);
  const { edit, type } = useEditing();
  const [field, names] = [stepField(step, "params"), [...graphParams.keys()]];
  return (
    <ParamList field={field} onAdd={() => edit(setGraphParam(step, freeName("PARAM", names), ""), field)}>
      {[...graphParams].map(([name, value], position) => (
        <ParamCard
          key={position}
          name={name}
          names={names}
          onRename={(to) => edit(renameGraphParam(step, name, to), field)}
          onRemove={() => edit(setGraphParam(step, name, null), field)}
        >
          <Field label={t.value}>
            <Input
              placeholder="{{param}}"
              value={value}
              onChange={(event) => type(setGraphParam(step, name, event.target.value), field, name)}
            />
          </Field>
        </ParamCard>
      ))}
    </ParamList>
  );
}
