import type { ReactNode } from "react";

import { useTexts } from "../../../i18n";
import { Field, Select } from "../../../ui";
import { setSetting } from "../file/settingEdits";
import { useEditing } from "./editing";
import { FailureFields, SettingField } from "./fields";
import { PipelineParams } from "./ParamFields";
import { ScheduleFields } from "./ScheduleFields";
import { texts } from "./texts";

export function SettingsForm({ nameField }: { nameField: ReactNode }): ReactNode {
  const t = useTexts(texts);
  const { outline, errorsOf, edit } = useEditing();
  return (
    <>
      {nameField}
      <SettingField setting="description" />
      <ScheduleFields />
      <PipelineParams />
      <h3 className="pipeline-section">{t.execution}</h3>
      <Field label={t.publish} errors={errorsOf("publish")}>
        <Select<string>
          value={outline.settings.get("publish") === "atomic" ? "atomic" : ""}
          options={[
            { value: "", label: t.each },
            { value: "atomic", label: t.atomic },
          ]}
          onChange={(value) => edit(setSetting("publish", value), "publish")}
        />
      </Field>
      <SettingField setting="parallel" />
      <FailureFields />
    </>
  );
}
