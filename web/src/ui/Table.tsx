import "./Table.css";

import { ArrowDown, ArrowUp, ChevronsUpDown } from "lucide-react";
import { Fragment, type Key, type MouseEvent, type ReactNode } from "react";

import type { Direction } from "../api";
import { classes } from "./classes";

export interface Sort<S extends string = string> {
  sort: S;
  direction: Direction;
}

export interface Column<Row, S extends string = string> {
  header: string;
  cell: (row: Row) => ReactNode;
  /** What a click on the header sorts by, and in which direction first. */
  sort?: S;
  firstDirection?: Direction;
  align?: "right";
  width?: number | string;
  /** Only screen readers get the header. */
  hideHeader?: boolean;
  hideWhenNarrow?: boolean;
}

interface TableProps<Row, S extends string> {
  label: string;
  columns: readonly Column<Row, S>[];
  rows: readonly Row[];
  rowKey: (row: Row) => Key;
  order?: Sort<S>;
  onSort?: (order: Sort<S>) => void;
  /** A shortcut for the pointer. The row still needs a link or a button, for the keyboard. */
  onRowClick?: (row: Row) => void;
  isSelected?: (row: Row) => boolean;
  /** What is open under a row, across all the columns. */
  below?: (row: Row) => ReactNode;
}

export function Table<Row, S extends string = string>({
  label,
  columns,
  rows,
  rowKey,
  order,
  onSort,
  onRowClick,
  isSelected,
  below,
}: TableProps<Row, S>): ReactNode {
  return (
    <div className="table-scroll">
      <table className="table" aria-label={label}>
        <thead>
          <tr>
            {columns.map((column, position) => (
              <Header key={position} column={column} order={order} onSort={onSort} />
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <Fragment key={rowKey(row)}>
              <tr
                className={classes(onRowClick && "table-clickable")}
                aria-current={isSelected?.(row) || undefined}
                onClick={onRowClick && ((event) => isOnControl(event) || onRowClick(row))}
              >
                {columns.map((column, position) => (
                  <td key={position} className={cellClass(column)}>
                    {column.cell(row)}
                  </td>
                ))}
              </tr>
              <Below span={columns.length}>{below?.(row)}</Below>
            </Fragment>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Below({ span, children }: { span: number; children: ReactNode }): ReactNode {
  if (!children) return null;
  return (
    <tr className="table-below">
      <td colSpan={span}>{children}</td>
    </tr>
  );
}

function Header<Row, S extends string>({
  column,
  order,
  onSort,
}: { column: Column<Row, S> } & Pick<TableProps<Row, S>, "order" | "onSort">): ReactNode {
  const { header, sort, firstDirection = "asc", width, hideHeader } = column;
  const current = order && order.sort === sort ? order.direction : undefined;
  const direction = current ? (current === "asc" ? "desc" : "asc") : firstDirection;
  const Icon = current ? { asc: ArrowUp, desc: ArrowDown }[current] : ChevronsUpDown;
  return (
    <th
      scope="col"
      className={cellClass(column)}
      style={{ width }}
      aria-sort={current && (current === "asc" ? "ascending" : "descending")}
    >
      {sort && onSort ? (
        <button type="button" className="table-sort" onClick={() => onSort({ sort, direction })}>
          {header}
          <Icon size={13} />
        </button>
      ) : (
        <span className={classes(hideHeader && "visually-hidden")}>{header}</span>
      )}
    </th>
  );
}

function cellClass({ align, hideWhenNarrow }: Pick<Column<unknown>, "align" | "hideWhenNarrow">): string {
  return classes(align === "right" && "table-right", hideWhenNarrow && "table-optional");
}

function isOnControl(event: MouseEvent): boolean {
  return (
    (event.target as Element).closest("a, button, input, select, label, dialog, [popover]")?.closest("tr") ===
    event.currentTarget
  );
}
