import type { ReactNode } from "react";

import { useTexts } from "../../i18n";
import { Checkbox, Select, useQueryState } from "../../ui";
import { ADDRESS, NO_TABLE } from "./address";
import type { Schema } from "./model";
import { texts } from "./texts";
import { isInScope } from "./view";

/** The address may name one that is not offered, and the list must still show it. */
function optionsOf(first: string, names: string[], chosen: string): { value: string; label: string }[] {
  return [...new Set(["", ...names, chosen])].map((value) => ({ value, label: value || first }));
}

export function ScopeChoice({ connections, schema }: { connections: string[]; schema?: Schema }): ReactNode {
  const t = useTexts(texts);
  const [address, update] = useQueryState(ADDRESS);
  const tables = schema?.tables ?? [];
  const schemas = tables.filter((table) => isInScope(table, { ...address, schema: "" })).map((table) => table.schema);
  return (
    <>
      <Select
        aria-label={t.connection}
        value={address.connection.toLowerCase()}
        options={optionsOf(t.project, connections, address.connection.toLowerCase())}
        onChange={(connection) => update({ connection, schema: "", ...NO_TABLE })}
      />
      <Select
        aria-label={t.schema}
        value={address.schema}
        options={optionsOf(t.allSchemas, schemas, address.schema)}
        onChange={(schema) => update({ schema, ...NO_TABLE })}
      />
      {tables.some((table) => !isInScope(table, address)) && (
        <Checkbox label={t.outside} checked={address.outside} onChange={(outside) => update({ outside })} />
      )}
    </>
  );
}
