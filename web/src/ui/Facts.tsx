import "./Facts.css";

import { Fragment, type ReactNode } from "react";

/** Names beside their values. A missing value is a dash. */
export function Facts({ items }: { items: [name: string, value: ReactNode][] }): ReactNode {
  return (
    <dl className="facts">
      {items.map(([name, value]) => (
        <Fragment key={name}>
          <dt>{name}</dt>
          <dd>{value ?? "—"}</dd>
        </Fragment>
      ))}
    </dl>
  );
}
