import { Check, Ellipsis, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

import { useTexts } from "../i18n";
import { Button, type ButtonLook, IconButton } from "./Button";
import { classes } from "./classes";
import { Popover } from "./Popover";
import { texts } from "./texts";

export interface MenuItem {
  label: string;
  onSelect: () => void;
  icon?: LucideIcon;
  danger?: boolean;
  disabled?: boolean;
  /** Makes the item one of several choices. */
  checked?: boolean;
}

interface MenuProps extends ButtonLook {
  items: MenuItem[];
  label?: string;
  /** Without it, the button is only an icon. */
  showLabel?: boolean;
  disabled?: boolean;
  busy?: boolean;
}

export function Menu({ items, label, showLabel, icon = Ellipsis, ...button }: MenuProps): ReactNode {
  const t = useTexts(texts);
  const name = label ?? t.moreActions;
  return (
    <Popover
      label={name}
      role="menu"
      trigger={(attributes) =>
        showLabel ? (
          <Button icon={icon} aria-haspopup="menu" {...button} {...attributes}>
            {name}
          </Button>
        ) : (
          <IconButton icon={icon} label={name} aria-haspopup="menu" {...button} {...attributes} />
        )
      }
    >
      {(close) =>
        items.map(({ label, onSelect, icon: Icon, danger, disabled, checked }) => (
          <button
            key={label}
            type="button"
            className={classes("popover-item", danger && "tone-danger")}
            role={checked === undefined ? "menuitem" : "menuitemradio"}
            aria-checked={checked}
            disabled={disabled}
            onClick={() => {
              close();
              onSelect();
            }}
          >
            {Icon && <Icon size={16} />}
            <span className="grow">{label}</span>
            {checked && <Check size={16} />}
          </button>
        ))
      }
    </Popover>
  );
}
