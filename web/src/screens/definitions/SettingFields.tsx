import { type ReactNode, useId, useState } from "react";

import { errorDetails, useGet } from "../../api";
import { useFormat, useTexts } from "../../i18n";
import { Field, Input } from "../../ui";
import { type Changes, type Settings, settingText } from "./settings";
import { texts } from "./texts";
import { useDebounced } from "./useDebounced";

const TIME_ZONES = Intl.supportedValuesOf("timeZone");
const USUAL_SCHEDULES = ["*/15 * * * *", "0 * * * *", "30 2 * * *", "0 8 * * MON-FRI", "0 3 1 * *"];

interface SettingFieldProps {
  label: string;
  value: unknown;
  onChange: (typed: string) => void;
  hint?: ReactNode;
  errors?: readonly string[];
  placeholder?: string;
  suggestions?: readonly string[];
}

export function SettingField({
  label,
  value,
  onChange,
  hint,
  errors,
  placeholder,
  suggestions,
}: SettingFieldProps): ReactNode {
  const listId = useId();
  // The file does not keep a comma or a blank at the end, which the user needs in order to go on typing.
  const [typed, setTyped] = useState<string | null>(null);
  return (
    <Field label={label} hint={hint} errors={errors}>
      <Input
        value={typed ?? settingText(value)}
        placeholder={placeholder}
        list={suggestions && listId}
        autoComplete="off"
        onChange={({ target }) => {
          setTyped(target.value);
          onChange(target.value.trim());
        }}
        onBlur={() => setTyped(null)}
      />
      {suggestions && (
        <datalist id={listId}>
          {suggestions.map((suggestion) => (
            <option key={suggestion} value={suggestion} />
          ))}
        </datalist>
      )}
    </Field>
  );
}

export function ScheduleFields({
  settings,
  onChange,
}: {
  settings: Settings;
  onChange: (changes: Changes) => void;
}): ReactNode {
  const t = useTexts(texts);
  const format = useFormat();
  const name = "schedule_cron" in settings ? "schedule_cron" : "schedule";
  const [schedule, timezone] = [settingText(settings[name]), settingText(settings.timezone)];
  const asked = { schedule: useDebounced(schedule), timezone: useDebounced(timezone), count: 1 };
  const { data, error } = useGet<{ ticks: string[] }>(schedule && asked.schedule ? "/schedules/preview" : null, {
    query: asked,
  });
  const errorsOf = (isOfZone: boolean): string[] =>
    errorDetails(error).flatMap(({ field, message }) => ((field === "timezone") === isOfZone ? message : []));
  const isPaused = ["none", "manual"].includes(settingText(settings.run_trigger));
  const next = data?.ticks[0];
  return (
    <>
      <SettingField
        label={t.schedule}
        value={schedule}
        placeholder={t.noSchedule}
        suggestions={USUAL_SCHEDULES}
        hint={next ? (isPaused ? t.paused : t.nextRun(format.dateTime(next))) : t.scheduleHint}
        errors={errorsOf(false)}
        onChange={(typed) => onChange({ [name]: typed })}
      />
      {(schedule || timezone) && (
        <SettingField
          label={t.timezone}
          value={timezone}
          placeholder={t.serverZone}
          suggestions={TIME_ZONES}
          errors={errorsOf(true)}
          onChange={(typed) => onChange({ timezone: typed })}
        />
      )}
    </>
  );
}
