import { ChevronDown, ChevronRight, CornerDownLeft, Eye, FileText, SearchX, Table2 } from "lucide-react";
import { type ReactNode, useState } from "react";

import { useFormat, useTexts } from "../../i18n";
import { Async, Card, Empty, IconButton, SearchBox, Select } from "../../ui";
import { type SchemaTable, useSchema } from "./schema";
import { texts } from "./texts";

const MOST_SHOWN = 200;
const ICONS = { table: Table2, view: Eye, source: FileText };

interface TableBrowserProps {
  connection: string;
  onConnection: (connection: string) => void;
  /** With a name as SQL spells it. */
  onInsert: (name: string) => void;
}

export function TableBrowser({ connection, onConnection, onInsert }: TableBrowserProps): ReactNode {
  const t = useTexts(texts);
  const [search, setSearch] = useState("");
  const connections = useSchema().data?.connections ?? [];
  const schema = useSchema(connection);
  const matches = (name: string): boolean => name.toLowerCase().includes(search.trim().toLowerCase());
  const found = (schema.data?.tables ?? []).flatMap((table) => {
    if (matches(table.label)) return { table, isByColumn: false };
    const columns = table.columns.filter(({ name }) => matches(name));
    return columns.length > 0 ? { table: { ...table, columns }, isByColumn: true } : [];
  });
  const empty = search ? <Empty icon={SearchX} title={t.noMatches} /> : <Empty icon={Table2} title={t.noTables} />;
  return (
    <Card title={t.tables} flush className="sql-tables">
      <div className="sql-tables-filters">
        {connections.length > 0 && (
          <Select
            aria-label={t.connection}
            value={connection}
            options={["", ...connections].map((value) => ({ value, label: value || t.project }))}
            onChange={onConnection}
          />
        )}
        <SearchBox label={t.searchTables} value={search} onChange={setSearch} />
      </div>
      <div className="sql-scroll">
        <Async query={schema} isEmpty={() => found.length === 0} empty={empty}>
          {() => (
            <ul>
              {found.slice(0, MOST_SHOWN).map(({ table, isByColumn }) => (
                <TableItem
                  key={`${table.id} ${isByColumn}`}
                  table={table}
                  startsOpen={isByColumn}
                  onInsert={onInsert}
                />
              ))}
              {found.length > MOST_SHOWN && (
                <li className="sql-tables-note muted small">{t.moreTables(found.length - MOST_SHOWN)}</li>
              )}
            </ul>
          )}
        </Async>
      </div>
    </Card>
  );
}

interface TableItemProps extends Pick<TableBrowserProps, "onInsert"> {
  table: SchemaTable;
  startsOpen: boolean;
}

function TableItem({ table, startsOpen, onInsert }: TableItemProps): ReactNode {
  const t = useTexts(texts);
  const { compact } = useFormat();
  const [isOpen, setOpen] = useState(startsOpen);
  const [Chevron, Icon] = [isOpen ? ChevronDown : ChevronRight, ICONS[table.kind]];
  return (
    <li>
      <div className="sql-table">
        <button
          type="button"
          className="sql-item"
          aria-label={table.label}
          aria-expanded={isOpen}
          onClick={() => setOpen(!isOpen)}
        >
          <Chevron size={13} className="muted" />
          <Icon size={14} className="muted" />
          <span className="grow truncate" title={table.label}>
            {table.label}
          </span>
          {table.rows !== null && (
            <small className="muted" title={t.rowCount(table.rows)}>
              {compact(table.rows)}
            </small>
          )}
        </button>
        <IconButton
          icon={CornerDownLeft}
          label={t.insert(table.label)}
          size="small"
          onClick={() => onInsert(table.id)}
        />
      </div>
      {isOpen && (
        <ul className="sql-columns">
          {table.problem && <li className="sql-tables-note field-error small">{table.problem}</li>}
          {table.columns.map(({ id, name, type }) => (
            <li key={id}>
              <button
                type="button"
                className="sql-item"
                title={t.insert(name)}
                onClick={() => onInsert(id.slice(table.id.length + 1))}
              >
                <code className="grow truncate">{name}</code>
                <small className="muted truncate">{type}</small>
              </button>
            </li>
          ))}
        </ul>
      )}
    </li>
  );
}
