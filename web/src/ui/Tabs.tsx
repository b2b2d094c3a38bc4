import "./Tabs.css";

import type { LucideIcon } from "lucide-react";
import type { KeyboardEvent, ReactNode } from "react";

import type { Option } from "./Input";

interface TabsProps<T extends string> {
  label: string;
  value: T;
  tabs: readonly (Option<NoInfer<T>> & { icon?: LucideIcon; count?: number })[];
  onChange: (value: NoInfer<T>) => void;
  /** A compact switch, for a toolbar. */
  segmented?: boolean;
}

export function Tabs<T extends string>({ label, value, tabs, onChange, segmented }: TabsProps<T>): ReactNode {
  function onKeyDown(event: KeyboardEvent<HTMLElement>): void {
    const current = tabs.findIndex((tab) => tab.value === value);
    const next = { ArrowRight: (current + 1) % tabs.length, ArrowLeft: current - 1, Home: 0, End: -1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    const button = [...event.currentTarget.querySelectorAll("button")].at(next);
    button?.focus();
    button?.click();
  }

  return (
    <div className={segmented ? "tabs-segmented" : "tabs"} role="tablist" aria-label={label} onKeyDown={onKeyDown}>
      {tabs.map(({ value: own, label, icon: Icon, count }) => (
        <button
          key={own}
          type="button"
          className="tab"
          role="tab"
          aria-selected={own === value}
          tabIndex={own === value ? 0 : -1}
          onClick={() => onChange(own)}
        >
          {Icon && <Icon size={15} />}
          {label}
          {count !== undefined && <span className="tab-count">{count}</span>}
        </button>
      ))}
    </div>
  );
}
