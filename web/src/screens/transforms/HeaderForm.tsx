import { type ReactNode, useState } from "react";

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
const OF_MODE: Record<Mode, string[]> = {
  table: [],
  view: [],
  incremental: [...OF_CURSOR, ...OF_KEY],
  history: OF_KEY,
};

export function HeaderForm({ text, onChange, columns }: SettingsFormProps): ReactNode {
  const t = useTexts(texts);
  const shared = useTexts(sharedTexts);
  const [setAside, putAside] = useState<Changes>({});
  const settings = readHeader(text);
  if (!settings) return <Notice tone="warning">{shared.unreadableSettings}</Notice>;
  const change = (changes: Changes): void => onChange(withHeader(text, changes));
  const mode = MODES.find((mode) => mode === settingText(settings.materialize)) ?? "table";

  /** A setting that does not apply is an error, so it leaves with its mode, and comes back with it. */
  const switchTo = (mode: Mode): void => {
    const changes: Changes = { materialize: mode === "table" ? "" : mode };
    const aside: Changes = {};
    for (const name of OF_MODE.incremental) {
      const written = settings[name] as Changes[string] | undefined;
      const kept = written ?? setAside[name] ?? "";
      if (!OF_MODE[mode].includes(name)) [aside[name], changes[name]] = [kept, ""];
      else if (written === undefined) changes[name] = kept;
    }
    putAside(aside);
    change(changes);
  };
  return (
    <>
      <SettingField
        label={shared.description}
        value={settings.description}
        onChange={(description) => change({ description })}
      />
      <Field label={t.materialize} hint={t[`${mode}Hint`]}>
        <Select value={mode} options={MODES.map((value) => ({ value, label: t[value] }))} onChange={switchTo} />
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
