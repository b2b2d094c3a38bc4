import type { ReactNode } from "react";

import { useTexts } from "../../i18n";
import { Field, Notice, Select } from "../../ui";
import { ScheduleFields, SettingField } from "../definitions/SettingFields";
import { type Changes, settingText } from "../definitions/settings";
import { texts as sharedTexts } from "../definitions/texts";
import type { SettingsFormProps } from "../definitions/Workbench";
import { readHeader, withHeader } from "./header";
import { texts } from "./texts";

const MODES = ["table", "view", "incremental", "history"] as const;
type Mode = (typeof MODES)[number];

const OF_CURSOR = ["cursor", "lookback", "ties", "null_cursor"];
const OF_KEY = ["key", "new_columns", "missing_columns"];

/** A setting that does not apply is an error, so those go with the mode that they belong to. */
function switchTo(mode: Mode): Changes {
  const dropped = mode === "incremental" ? [] : mode === "history" ? OF_CURSOR : [...OF_CURSOR, ...OF_KEY];
  return { materialize: mode === "table" ? "" : mode, ...Object.fromEntries(dropped.map((name) => [name, ""])) };
}

export function HeaderForm({ text, onChange, columns }: SettingsFormProps): ReactNode {
  const t = useTexts(texts);
  const shared = useTexts(sharedTexts);
  const settings = readHeader(text);
  if (!settings) return <Notice tone="warning">{shared.unreadableSettings}</Notice>;
  const change = (changes: Changes): void => onChange(withHeader(text, changes));
  const mode = MODES.find((mode) => mode === settingText(settings.materialize)) ?? "table";
  return (
    <>
      <SettingField
        label={shared.description}
        value={settings.description}
        onChange={(description) => change({ description })}
      />
      <Field label={t.materialize} hint={t[`${mode}Hint`]}>
        <Select
          value={mode}
          options={MODES.map((value) => ({ value, label: t[value] }))}
          onChange={(mode) => change(switchTo(mode))}
        />
      </Field>
      {mode === "incremental" && (
        <SettingField
          label={t.cursor}
          hint={t.cursorHint}
          value={settings.cursor}
          suggestions={columns}
          onChange={(cursor) => change({ cursor })}
        />
      )}
      {(mode === "incremental" || mode === "history") && (
        <SettingField
          label={t.key}
          hint={t.keyHint}
          value={settings.key}
          suggestions={columns}
          onChange={(typed) => change({ key: typed.split(/\s*,\s*/).filter(Boolean) })}
        />
      )}
      <SettingField
        label={shared.target}
        placeholder={shared.sameAsName}
        value={settings.target}
        onChange={(target) => change({ target })}
      />
      <ScheduleFields settings={settings} onChange={change} />
    </>
  );
}
