import "./Popover.css";

import { type ComponentProps, type KeyboardEvent, type ReactNode, useId, useState } from "react";
import { flushSync } from "react-dom";

const GAP = 4;
const ITEMS = "button:enabled, input:enabled";

interface PopoverProps {
  label: string;
  role: "menu" | "group";
  trigger: (attributes: Pick<ComponentProps<"button">, "popoverTarget" | "aria-expanded">) => ReactNode;
  children: (close: () => void) => ReactNode;
}

/** A list under its button. The browser puts it above all else, and closes it at Escape or a click outside. */
export function Popover({ label, role, trigger, children }: PopoverProps): ReactNode {
  const id = useId();
  const [isOpen, setOpen] = useState(false);

  function onToggle(element: HTMLElement): void {
    const isShown = element.matches(":popover-open");
    // The items must be there before they are measured.
    flushSync(() => setOpen(isShown));
    if (!isShown || !element.previousElementSibling) return;
    place(element, element.previousElementSibling.getBoundingClientRect());
    element.querySelector<HTMLElement>(ITEMS)?.focus();
  }

  return (
    <>
      {trigger({ popoverTarget: id, "aria-expanded": isOpen })}
      <div
        id={id}
        popover="auto"
        className="popover"
        role={role}
        aria-label={isOpen ? label : undefined}
        onToggle={(event) => onToggle(event.currentTarget)}
        onKeyDown={onKeyDown}
      >
        {isOpen && children(() => document.getElementById(id)?.hidePopover())}
      </div>
    </>
  );
}

function place(panel: HTMLElement, anchor: DOMRect): void {
  const { offsetWidth: width, offsetHeight: height } = panel;
  const left = anchor.left + width + GAP > innerWidth ? anchor.right - width : anchor.left;
  const top = anchor.bottom + height + GAP > innerHeight ? anchor.top - height - GAP : anchor.bottom + GAP;
  panel.style.translate = `${Math.max(GAP, Math.round(left))}px ${Math.max(GAP, Math.round(top))}px`;
}

function onKeyDown(event: KeyboardEvent<HTMLElement>): void {
  const panel = event.currentTarget;
  if (event.key === "Tab") return panel.hidePopover();
  const items = [...panel.querySelectorAll<HTMLElement>(ITEMS)];
  const current = items.indexOf(event.target as HTMLElement);
  const next = { ArrowDown: (current + 1) % items.length, ArrowUp: current - 1, Home: 0, End: -1 }[event.key];
  if (next === undefined) return;
  event.preventDefault();
  items.at(next)?.focus();
}
