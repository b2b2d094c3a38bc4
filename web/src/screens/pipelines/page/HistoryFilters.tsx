import { type ReactNode, useState } from "react";

import { STATUSES, TRIGGERS } from "../../../api";
import { useTexts } from "../../../i18n";
import { Button, commonTexts, Input, MultiSelect, Select, Toolbar } from "../../../ui";
import { texts as pipelineTexts } from "../texts";
import { texts } from "./texts";
import { isBackwards, isFiltered, NO_FILTERS, PERIOD_CHOICES, type View } from "./view";

interface HistoryFiltersProps {
  view: View;
  onChange: (change: Partial<View>) => void;
}

function DateRange({ view, onChange }: HistoryFiltersProps): ReactNode {
  const t = useTexts(texts);
  const [range, setRange] = useState({ from: view.from, to: view.to });
  const isWrong = isBackwards(range.from, range.to);
  return (
    <form
      className="row"
      onSubmit={(event) => {
        event.preventDefault();
        onChange(range);
      }}
    >
      {(["from", "to"] as const).map((bound) => (
        <Input
          key={bound}
          type="date"
          max="9999-12-31"
          aria-label={t[bound]}
          aria-invalid={isWrong}
          value={range[bound]}
          onChange={(event) => setRange({ ...range, [bound]: event.target.value })}
        />
      ))}
      <Button type="submit" disabled={isWrong}>
        {t.apply}
      </Button>
      {isWrong && (
        <span className="field-error small" role="alert">
          {t.backwards}
        </span>
      )}
    </form>
  );
}

export function HistoryFilters({ view, onChange }: HistoryFiltersProps): ReactNode {
  const t = { ...useTexts(pipelineTexts), ...useTexts(texts) };
  const common = useTexts(commonTexts);
  return (
    <Toolbar>
      <MultiSelect
        label={t.status}
        value={view.status}
        options={STATUSES.map((value) => ({ value, label: common[value] }))}
        onChange={(status) => onChange({ status })}
      />
      <MultiSelect
        label={t.trigger}
        value={view.trigger}
        options={TRIGGERS.map((value) => ({ value, label: t[value] }))}
        onChange={(trigger) => onChange({ trigger })}
      />
      <Select
        aria-label={t.period}
        value={view.period}
        options={PERIOD_CHOICES.map((value) => ({ value, label: t[value] }))}
        onChange={(period) => onChange({ period, from: "", to: "" })}
      />
      {view.period === "custom" && <DateRange key={`${view.from} ${view.to}`} view={view} onChange={onChange} />}
      {isFiltered(view) && (
        <Button variant="ghost" onClick={() => onChange(NO_FILTERS)}>
          {t.resetFilters}
        </Button>
      )}
    </Toolbar>
  );
}
