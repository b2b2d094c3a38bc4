import type { ReactNode } from "react";

import { useTexts } from "../i18n";
import { useFieldControl } from "./Field";
import { Checkbox, type Option } from "./Input";
import { Popover } from "./Popover";
import { texts } from "./texts";

interface MultiSelectProps<T extends string> {
  label: string;
  value: readonly T[];
  options: readonly Option<NoInfer<T>>[];
  onChange: (value: NoInfer<T>[]) => void;
  /** What an empty choice means. By default, "All". */
  placeholder?: string;
}

export function MultiSelect<T extends string>({
  label,
  value,
  options,
  onChange,
  placeholder,
}: MultiSelectProps<T>): ReactNode {
  const t = useTexts(texts);
  const control = useFieldControl();
  const chosen = options.filter((option) => value.includes(option.value)).map((option) => option.label);
  const summary = chosen.join(", ") || (placeholder ?? t.all);
  return (
    <Popover
      label={label}
      role="group"
      trigger={(attributes) => (
        <button type="button" className="input select truncate" title={summary} {...control} {...attributes}>
          {control.id ? summary : `${label}: ${summary}`}
        </button>
      )}
    >
      {() =>
        options.map((option) => (
          <Checkbox
            key={option.value}
            className="popover-item"
            label={option.label}
            checked={value.includes(option.value)}
            onChange={(checked) =>
              onChange(checked ? [...value, option.value] : value.filter((own) => own !== option.value))
            }
          />
        ))
      }
    </Popover>
  );
}
