import { ReactFlowProvider } from "@xyflow/react";
import { LayoutGrid, Plus, Sparkles, TableProperties } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";

import { hasRole, useIdentity } from "../../api";
import { useTexts } from "../../i18n";
import { Button, Empty, Notice, useQueryState } from "../../ui";
import { ADDRESS, NO_TABLE } from "./address";
import { DeclareDialog } from "./DeclareDialog";
import { Details } from "./Details";
import { Diagram } from "./Diagram";
import { ExportMenu } from "./ExportMenu";
import { Finder } from "./Finder";
import { findField, findTable, type Pair, type Place, type Relationship, type Schema } from "./model";
import { OriginLegend } from "./RelationshipEdge";
import { RemoveDialog } from "./RemoveDialog";
import { SuggestDialog } from "./SuggestDialog";
import { texts } from "./texts";
import { useLayout } from "./useLayout";
import { isInScope, viewOf } from "./view";

export function Workspace({ schema }: { schema: Schema }): ReactNode {
  const t = useTexts(texts);
  const isAnalyst = hasRole(useIdentity(), "analyst");
  const [address, update] = useQueryState(ADDRESS);
  const [adding, setAdding] = useState<Pair>();
  const [removing, setRemoving] = useState<Relationship>();
  const [isSuggesting, setSuggesting] = useState(false);

  const { connection, schema: schemaName, outside, table: label, column, focus: focusLabel } = address;
  const scope = useMemo(() => ({ connection, schema: schemaName, outside }), [connection, schemaName, outside]);
  const selected = useMemo((): Place | undefined => {
    const table = findTable(schema, label);
    return table && { table, field: findField(table, column) };
  }, [schema, label, column]);
  const asked = useMemo(() => viewOf(schema, scope, findTable(schema, focusLabel)), [schema, scope, focusLabel]);
  // A chosen table is always drawn. If the view lacks it, it takes the focus.
  const stray = asked.tables.some(({ id }) => id === selected?.table.id) ? undefined : selected?.table;
  const view = useMemo(() => (stray ? viewOf(schema, scope, stray) : asked), [schema, scope, stray, asked]);
  const focus = stray ?? findTable(schema, focusLabel);
  const layout = useLayout(view);
  const own = schema.tables.filter((table) => isInScope(table, scope));

  function select(place?: Place): void {
    const chosen = { table: place?.table.label ?? "", column: place?.field?.name ?? "" };
    update({ ...chosen, focus: focus?.label ?? "" }, { replace: true });
  }

  function find({ table, field }: Place): void {
    update({ table: table.label, column: field?.name ?? "", focus: "" });
  }

  const showAll = (
    <Button size="small" onClick={() => update(stray ? NO_TABLE : { focus: "" })}>
      {t.showAll}
    </Button>
  );
  return (
    <>
      <div className="row">
        <Finder tables={schema.tables} onFind={find} />
        <span className="grow schema-spacer" />
        {isAnalyst && (
          <>
            <Button icon={Sparkles} disabled={own.length === 0} onClick={() => setSuggesting(true)}>
              {t.suggest}
            </Button>
            <Button icon={Plus} disabled={own.length === 0} onClick={() => setAdding({ from: selected })}>
              {t.add}
            </Button>
          </>
        )}
        <Button icon={LayoutGrid} disabled={!layout.isSaved} title={t.arrangeHint} onClick={layout.forget}>
          {t.arrange}
        </Button>
        <ExportMenu view={view} positions={layout.positions} />
      </div>

      {label && !selected && <Notice tone="danger">{t.noSuchTable(label)}</Notice>}
      {column && !label && <Notice tone="danger">{t.fieldNeedsTable(column)}</Notice>}
      {column && selected && !selected.field && <Notice tone="danger">{t.noSuchField(label, column)}</Notice>}
      {schema.problems.length > 0 && <Notice tone="warning">{[t.problems, ...schema.problems].join("\n")}</Notice>}
      {focus && <Notice action={showAll}>{t.focused(focus.label)}</Notice>}
      {view.total > view.tables.length && <Notice>{t.tooMany(view.tables.length, view.total)}</Notice>}

      {view.tables.length === 0 ? (
        <Empty icon={TableProperties} title={t.noTables} hint={t.noTablesHint} />
      ) : (
        <>
          <div className="schema-stage">
            <ReactFlowProvider key={view.key}>
              <Diagram
                view={view}
                layout={layout}
                selected={selected}
                onSelect={select}
                onJoin={isAnalyst ? setAdding : undefined}
              />
            </ReactFlowProvider>
            {selected && (
              <Details
                schema={schema}
                place={selected}
                isAnalyst={isAnalyst}
                onSelect={select}
                onFocus={() => update({ focus: selected.table.label })}
                onAdd={() => setAdding({ from: selected })}
                onRemove={setRemoving}
              />
            )}
          </div>
          <footer className="row schema-footer muted small">
            <OriginLegend />
            <span className="grow schema-hint">{isAnalyst && t.dragHint}</span>
            <span>{t.counts(view.tables.length, view.relationships.length)}</span>
          </footer>
        </>
      )}

      {/* The layout is saved at a single change, so that the tables do not jump under the user's hand. */}
      {adding && (
        <DeclareDialog schema={schema} initial={adding} onDeclared={layout.save} onClose={() => setAdding(undefined)} />
      )}
      {removing && (
        <RemoveDialog relationship={removing} onRemoved={layout.save} onClose={() => setRemoving(undefined)} />
      )}
      {isSuggesting && <SuggestDialog connection={connection} tables={own} onClose={() => setSuggesting(false)} />}
    </>
  );
}
