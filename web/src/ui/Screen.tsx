import "./Screen.css";

import { ChevronRight } from "lucide-react";
import { Fragment, type ReactNode, useEffect } from "react";
import { Link } from "react-router";

import { useTexts } from "../i18n";
import { classes } from "./classes";
import { texts } from "./texts";

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Lineal`;
    return () => {
      document.title = "Lineal";
    };
  }, [title]);
}

interface ScreenProps {
  /** As high as the window, for a canvas or an editor to take the rest. Otherwise as high as its content. */
  fill?: boolean;
  className?: string;
  children: ReactNode;
}

export function Screen({ fill, className, children }: ScreenProps): ReactNode {
  return <div className={classes("screen", fill && "screen-fill", className)}>{children}</div>;
}

interface PageHeaderProps {
  /** Also the tab's title. */
  title: string;
  description?: ReactNode;
  /** The pages above this one. */
  crumbs?: { label: string; to: string }[];
  badges?: ReactNode;
  actions?: ReactNode;
}

export function PageHeader({ title, description, crumbs, badges, actions }: PageHeaderProps): ReactNode {
  const t = useTexts(texts);
  useTitle(title);
  return (
    <header className="page-header">
      <div className="page-header-text">
        {crumbs && (
          <nav className="page-header-crumbs" aria-label={t.breadcrumbs}>
            {crumbs.map(({ label, to }) => (
              <Fragment key={to}>
                <Link to={to}>{label}</Link>
                <ChevronRight size={13} />
              </Fragment>
            ))}
          </nav>
        )}
        <div className="row">
          <h1>{title}</h1>
          {badges}
        </div>
        {description && <p className="muted">{description}</p>}
      </div>
      {actions && <div className="row">{actions}</div>}
    </header>
  );
}

/** A row of filters, which wraps. */
export function Toolbar({ children }: { children: ReactNode }): ReactNode {
  return <div className="toolbar">{children}</div>;
}
