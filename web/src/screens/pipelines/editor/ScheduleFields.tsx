import { type ReactNode, useEffect, useId, useState } from "react";

import { useGet } from "../../../api";
import { useFormat, useTexts } from "../../../i18n";
import { ErrorText, Field, Input } from "../../../ui";
import { setSetting } from "../file/settingEdits";
import { texts as pipelineTexts } from "../texts";
import { useEditing } from "./editing";
import { SettingField } from "./fields";
import { texts } from "./texts";

const PAUSE_MS = 300;
const ZONES = Intl.supportedValuesOf("timeZone");

function NextTicks({ schedule, timezone }: { schedule: string; timezone: string }): ReactNode {
  const t = useTexts(texts);
  const { dateTime } = useFormat();
  const [isSettled, setSettled] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(true), PAUSE_MS);
    return () => clearTimeout(timer);
  }, []);
  const { data, error } = useGet<{ ticks: string[] }>(isSettled ? "/schedules/preview" : null, {
    query: { schedule, timezone, count: 3 },
  });
  return (
    <div className="pipeline-ticks small">
      <span className="muted">{t.nextTicks}</span>
      {error ? (
        <p className="field-error">
          <ErrorText error={error} />
        </p>
      ) : (
        <ul aria-label={t.nextTicks} aria-busy={!data}>
          {data?.ticks.map((tick) => (
            <li key={tick}>{dateTime(tick)}</li>
          ))}
        </ul>
      )}
    </div>
  );
}

export function ScheduleFields(): ReactNode {
  const t = { ...useTexts(pipelineTexts), ...useTexts(texts) };
  const {
    outline: { settings },
    errorsOf,
    type,
  } = useEditing();
  const zonesId = useId();
  const schedule = settings.get("schedule") ?? settings.get("schedule_cron") ?? "";
  const timezone = settings.get("timezone") ?? "";
  const isRefused = errorsOf("schedule").length + errorsOf("timezone").length > 0;
  return (
    <>
      <Field label={t.schedule} hint={t.scheduleHint} errors={errorsOf("schedule")}>
        <Input
          className="mono"
          placeholder={t.noSchedule}
          value={schedule}
          onChange={(event) => type(setSetting("schedule", event.target.value), "schedule")}
        />
      </Field>
      <SettingField setting="timezone" placeholder={t.serverZone} list={zonesId} />
      <datalist id={zonesId}>
        {ZONES.map((zone) => (
          <option key={zone} value={zone} />
        ))}
      </datalist>
      {schedule.trim() !== "" && !isRefused && (
        <NextTicks key={`${schedule} ${timezone}`} schedule={schedule} timezone={timezone} />
      )}
    </>
  );
}
