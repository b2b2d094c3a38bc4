import type { ReactNode } from "react";

import { useTexts } from "../../i18n";
import { Notice } from "../../ui";
import { ScheduleFields, SettingField } from "../definitions/SettingFields";
import { type Changes, readSettings, withSettings } from "../definitions/settings";
import { texts as sharedTexts } from "../definitions/texts";
import type { SettingsFormProps } from "../definitions/Workbench";
import { texts } from "./texts";

export function ModelForm({ text, onChange }: SettingsFormProps): ReactNode {
  const t = useTexts(texts);
  const shared = useTexts(sharedTexts);
  const settings = readSettings(text);
  if (!settings) return <Notice tone="warning">{shared.unreadableSettings}</Notice>;
  const change = (changes: Changes): void => onChange(withSettings(text, changes));
  return (
    <>
      <SettingField
        label={shared.description}
        value={settings.description}
        onChange={(description) => change({ description })}
      />
      <SettingField
        label={shared.target}
        hint={t.targetHint}
        placeholder={shared.sameAsName}
        value={settings.target}
        onChange={(target) => change({ target })}
      />
      <ScheduleFields settings={settings} onChange={change} />
    </>
  );
}
