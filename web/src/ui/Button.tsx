import "./Button.css";

import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { Link, type LinkProps } from "react-router";

import { classes } from "./classes";

export interface ButtonLook {
  variant?: "primary" | "secondary" | "ghost" | "danger";
  size?: "normal" | "small";
  icon?: LucideIcon;
}

export interface ButtonProps extends ButtonLook, ComponentProps<"button"> {
  /** Shows a spinner and ignores clicks, but keeps the focus. */
  busy?: boolean;
}

function look(variant: ButtonLook["variant"] = "secondary", size: ButtonLook["size"], className?: string): string {
  return classes("button", `button-${variant}`, size === "small" && "button-small", className);
}

export function Button({
  variant,
  size,
  icon: Icon,
  busy,
  className,
  children,
  onClick,
  ...rest
}: ButtonProps): ReactNode {
  return (
    <button
      type="button"
      className={look(variant, size, className)}
      aria-disabled={busy || undefined}
      aria-busy={busy || undefined}
      onClick={busy ? (event) => event.preventDefault() : onClick}
      {...rest}
    >
      {busy ? <LoaderCircle className="spin" size={16} /> : Icon && <Icon size={16} />}
      {children}
    </button>
  );
}

export function IconButton({
  label,
  className,
  ...rest
}: ButtonProps & { icon: LucideIcon; label: string }): ReactNode {
  return (
    <Button variant="ghost" className={classes("button-icon", className)} aria-label={label} title={label} {...rest} />
  );
}

export function LinkButton({
  variant,
  size,
  icon: Icon,
  className,
  children,
  ...rest
}: ButtonLook & LinkProps): ReactNode {
  return (
    <Link className={look(variant, size, className)} {...rest}>
      {Icon && <Icon size={16} />}
      {children}
    </Link>
  );
}
