import type { ReactNode } from "react";

import { useFormat, useTexts } from "../../i18n";
import { Badge, Checkbox } from "../../ui";
import { texts } from "./texts";

export interface Suggestion {
  from: string;
  to: string;
  /** From 0 to 1. */
  confidence: number;
  likeness: "table_and_column" | "column" | "table" | "none";
  values: number;
  contained: number;
}

const HIGH_CONFIDENCE = 0.8;
/** The server lowers its confidence below so many values. */
const TELLING_VALUES = 20;

interface SuggestionsProps {
  suggestions: Suggestion[];
  ticked: Suggestion[];
  onTick: (ticked: Suggestion[]) => void;
}

export function Suggestions({ suggestions, ticked, onTick }: SuggestionsProps): ReactNode {
  const t = useTexts(texts);
  const format = useFormat();

  function reason({ likeness, values, contained }: Suggestion): string {
    const names = { table_and_column: t.likeBoth, column: t.likeColumn, table: t.likeTable, none: t.likeNone };
    const share = t.contained(format.number(contained), format.number(values));
    return [names[likeness], share, ...(values < TELLING_VALUES ? [t.fewValues] : [])].join(" ");
  }

  return (
    <div>
      <Checkbox
        label={t.tickAll}
        checked={ticked.length === suggestions.length}
        onChange={(checked) => onTick(checked ? suggestions : [])}
      />
      <ul className="schema-list" aria-label={t.suggestTitle}>
        {suggestions.map((suggestion) => (
          <li key={suggestion.from} className="schema-suggestion">
            <Checkbox
              label={<span className="mono">{`${suggestion.from} → ${suggestion.to}`}</span>}
              checked={ticked.includes(suggestion)}
              onChange={(checked) =>
                onTick(checked ? [...ticked, suggestion] : ticked.filter((own) => own !== suggestion))
              }
            />
            <Badge tone={suggestion.confidence >= HIGH_CONFIDENCE ? "success" : "warning"} title={t.confidenceHint}>
              {t.confidence(format.percent(suggestion.confidence))}
            </Badge>
            <p className="muted small">{reason(suggestion)}</p>
          </li>
        ))}
      </ul>
    </div>
  );
}
