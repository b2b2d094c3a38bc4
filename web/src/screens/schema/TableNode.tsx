import "./TableNode.css";

import { Handle, type Node, type NodeProps, Position } from "@xyflow/react";
import { Eye, FileText, type LucideIcon, Table2 } from "lucide-react";
import { memo, type ReactNode } from "react";

import { useTexts } from "../../i18n";
import { classes } from "../../ui";
import { HEADER_HEIGHT, ROW_HEIGHT } from "./geometry";
import type { KeyMark, SchemaTable } from "./model";
import { texts } from "./texts";
import type { ShownTable } from "./view";

export const KIND_ICONS: Record<SchemaTable["kind"], LucideIcon> = { table: Table2, view: Eye, source: FileText };

export type TableNodeType = Node<{ table: ShownTable; column?: string }, "table">;

export function Mark({ mark }: { mark: KeyMark | undefined }): ReactNode {
  const t = useTexts(texts);
  return (
    <span className="schema-mark" data-mark={mark} title={mark ? t[mark] : undefined}>
      {mark}
    </span>
  );
}

/** A field's handle covers its row, so a drag may start and end anywhere on that. */
export const TableNode = memo(function TableNode({
  data: { table, column },
  isConnectable,
}: NodeProps<TableNodeType>): ReactNode {
  const t = useTexts(texts);
  const Icon = KIND_ICONS[table.kind];
  return (
    <div className={classes("canvas-node schema-table", table.isOutside && "schema-outside")}>
      <div className="schema-table-header" style={{ height: HEADER_HEIGHT - 1 }} title={table.label}>
        <Icon size={15} />
        <span className="grow truncate">{table.connection && !table.isOutside ? table.name : table.label}</span>
        <span className="schema-type">{table.connection ? table.schema : table.kind !== "table" && t[table.kind]}</span>
      </div>
      {table.columns.map(({ name, type }, row) => (
        <div
          key={name}
          className="schema-field"
          style={{ height: ROW_HEIGHT }}
          title={`${name} ${type}`}
          data-column={name}
          aria-current={name === column || undefined}
        >
          <Mark mark={table.marks[row]} />
          <span className="grow truncate">{name}</span>
          <span className="schema-type truncate">{type}</span>
          <Handle
            id={name}
            type="source"
            position={Position.Right}
            isConnectable={isConnectable}
            isConnectableStart={isConnectable}
          />
        </div>
      ))}
      {table.problem && (
        <p className="schema-table-problem truncate" title={table.problem}>
          {t.unreadable}
        </p>
      )}
    </div>
  );
});
