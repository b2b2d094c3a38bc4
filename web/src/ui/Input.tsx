import "./Input.css";

import type { ComponentProps, ReactNode } from "react";

import { classes } from "./classes";
import { useFieldControl } from "./Field";

export interface Option<T extends string = string> {
  value: T;
  label: string;
}

export function Input({ className, ...rest }: ComponentProps<"input">): ReactNode {
  return <input className={classes("input", className)} spellCheck={false} {...useFieldControl()} {...rest} />;
}

export function TextArea({ className, ...rest }: ComponentProps<"textarea">): ReactNode {
  return <textarea className={classes("input", className)} rows={3} {...useFieldControl()} {...rest} />;
}

interface SelectProps<T extends string> extends Omit<ComponentProps<"select">, "value" | "onChange"> {
  value: T;
  options: readonly Option<NoInfer<T>>[];
  onChange: (value: NoInfer<T>) => void;
}

export function Select<T extends string>({ options, onChange, className, ...rest }: SelectProps<T>): ReactNode {
  return (
    <select
      className={classes("input select", className)}
      onChange={(event) => onChange(event.target.value as T)}
      {...useFieldControl()}
      {...rest}
    >
      {options.map(({ value, label }) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}

interface CheckboxProps extends Omit<ComponentProps<"input">, "onChange"> {
  label?: ReactNode;
  onChange: (checked: boolean) => void;
}

export function Checkbox({ label, onChange, className, ...rest }: CheckboxProps): ReactNode {
  return (
    <label className={classes("checkbox", className)}>
      <input type="checkbox" onChange={(event) => onChange(event.target.checked)} {...rest} />
      {label}
    </label>
  );
}
