import "./Card.css";

import type { ReactNode } from "react";

import { classes } from "./classes";

interface CardProps {
  title?: string;
  actions?: ReactNode;
  footer?: ReactNode;
  /** Without padding, for a table, a grid or a canvas. */
  flush?: boolean;
  /** Takes the height that is left. */
  fill?: boolean;
  className?: string;
  children: ReactNode;
}

export function Card({ title, actions, footer, flush, fill, className, children }: CardProps): ReactNode {
  return (
    <section className={classes("card", fill && "card-fill", className)} aria-label={title}>
      {(title || actions) && (
        <header className="card-header row">
          {title && <h2 className="grow">{title}</h2>}
          {actions}
        </header>
      )}
      <div className={classes("card-body", flush && "card-flush")}>{children}</div>
      {footer && <footer className="card-footer">{footer}</footer>}
    </section>
  );
}
