import "./SchemaPage.css";

import type { ReactNode } from "react";
import { Navigate } from "react-router";

import { useGet } from "../../api";
import { useTexts } from "../../i18n";
import { Async, PageHeader, Screen, useQueryState } from "../../ui";
import { ADDRESS } from "./address";
import { findTable, type Schema } from "./model";
import { ScopeChoice } from "./ScopeChoice";
import { texts } from "./texts";
import { Workspace } from "./Workspace";

export function SchemaPage(): ReactNode {
  const t = useTexts(texts);
  const [{ connection, table, column }] = useQueryState(ADDRESS);
  const shown = useGet<Schema>("/schema", { query: { connection } });
  // A connection that does not answer must not take the way to the others with it.
  const project = useGet<Schema>(shown.data ? null : "/schema", { query: { connection: "" } });
  const connections = (shown.data ?? project.data)?.connections ?? [];

  // A link need not name the connection, since a table's label starts with it.
  const owner = connections.find((name) => table.toLowerCase().startsWith(`${name}.`));
  if (!connection && owner && shown.data && !findTable(shown.data, table)) {
    return <Navigate to={`?${new URLSearchParams({ connection: owner, table, ...(column && { column }) })}`} replace />;
  }

  return (
    <Screen fill className="schema-screen">
      <PageHeader
        title={t.title}
        description={t.description}
        actions={<ScopeChoice connections={connections} schema={shown.data} />}
      />
      <Async query={shown}>{(schema) => <Workspace key={connection} schema={schema} />}</Async>
    </Screen>
  );
}
