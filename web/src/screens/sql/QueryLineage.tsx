import { useQuery } from "@tanstack/react-query";
import { Waypoints } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";

import { api, hasRole, useIdentity } from "../../api";
import { useTexts } from "../../i18n";
import { Async, Badge, type Column, Empty, Table } from "../../ui";
import { isQuery, type Statement } from "./statements";
import { texts } from "./texts";

/** A row of `EXPLAIN LINEAGE`. */
interface Use {
  output_column: string | null;
  source_table: string | null;
  source_column: string | null;
  type: "DIRECT" | "INDIRECT" | null;
  subtype:
    | "IDENTITY"
    | "TRANSFORMATION"
    | "AGGREGATION"
    | "CONDITIONAL"
    | "WINDOW"
    | "JOIN"
    | "FILTER"
    | "GROUP_BY"
    | "SORT"
    | null;
  masking: boolean;
}

export function QueryLineage({ statement }: { statement: Statement | undefined }): ReactNode {
  const t = useTexts(texts);
  const sql = statement && isQuery(statement) ? `EXPLAIN LINEAGE ${statement.text}` : null;
  const lineage = useQuery({
    queryKey: ["/sql", sql],
    queryFn: ({ signal }) => api.post<{ rows: Use[] }>("/sql", { sql }, { signal }),
    enabled: sql !== null,
  });
  if (sql === null) return <Empty icon={Waypoints} title={t.noLineage} />;

  const columns: Column<Use>[] = [
    {
      header: t.outputColumn,
      cell: (use) =>
        use.output_column ? <code>{use.output_column}</code> : <span className="muted">{t.allRows}</span>,
    },
    { header: t.source, cell: (use) => <Source use={use} /> },
    {
      header: t.use,
      cell: ({ type, subtype, masking }) => (
        <div className="row">
          {subtype && <Badge tone={type === "DIRECT" ? "accent" : "neutral"}>{t[subtype]}</Badge>}
          {masking && <Badge tone="warning">{t.masked}</Badge>}
        </div>
      ),
    },
  ];
  return (
    <div className="sql-scroll">
      <Async query={lineage}>
        {({ rows }) => <Table label={t.lineage} columns={columns} rows={rows} rowKey={(use) => JSON.stringify(use)} />}
      </Async>
    </div>
  );
}

function Source({ use: { source_table: root, source_column: column } }: { use: Use }): ReactNode {
  const t = useTexts(texts);
  const mayFollow = hasRole(useIdentity(), "analyst");
  if (root === null) return <span className="muted">{t.constant}</span>;
  const name = column === null ? root : `${root}.${column}`;
  if (!mayFollow) return <code>{name}</code>;
  return (
    <Link className="mono" to={`/lineage?${new URLSearchParams(column === null ? { root } : { root, column })}`}>
      {name}
    </Link>
  );
}
