import "./ResultGrid.css";

import { type ReactNode, useLayoutEffect, useMemo, useRef, useState } from "react";

import { ExactNumber, type Json, type JsonObject, type SqlColumn, valueText } from "../api";
import { useTexts } from "../i18n";
import { classes } from "./classes";
import { texts } from "./texts";

const ROW_HEIGHT = 28;
const SPARE_ROWS = 8;
const MEASURED_ROWS = 200;
const MOST_CHARACTERS = 2000;
/** Browsers cap an element's height, so beyond this a pixel of scrolling passes more than a pixel of rows. */
const MOST_PIXELS = 8_000_000;

interface ResultGridProps {
  columns: readonly SqlColumn[];
  rows: readonly JsonObject[];
  label?: string;
}

/** Takes the height that its flex parent has left, and renders only the rows in view. */
export function ResultGrid({ columns, rows, label }: ResultGridProps): ReactNode {
  const t = useTexts(texts);
  const ref = useRef<HTMLDivElement>(null);
  const [top, setTop] = useState(0);
  const [height, setHeight] = useState(0);
  useLayoutEffect(() => {
    const grid = ref.current;
    if (!grid) return;
    const observer = new ResizeObserver(() => setHeight(grid.clientHeight));
    observer.observe(grid);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    ref.current?.scrollTo({ top: 0 });
  }, [rows]);

  const shapes = useMemo(() => columns.map((column) => shapeOf(column, rows)), [columns, rows]);
  const widths = [String(rows.length).length, ...shapes.map(({ characters }) => characters)];
  const style = { gridTemplateColumns: widths.map((width) => `calc(${width}ch + 26px)`).join(" ") };

  const bodyHeight = Math.min(rows.length * ROW_HEIGHT, MOST_PIXELS);
  const passed = (rows.length * ROW_HEIGHT - bodyHeight) * Math.min(1, top / Math.max(1, bodyHeight - height));
  const first = Math.max(0, Math.floor((top + passed) / ROW_HEIGHT) - SPARE_ROWS);
  const visible = rows.slice(first, first + Math.ceil(height / ROW_HEIGHT) + 2 * SPARE_ROWS);

  return (
    <div
      ref={ref}
      className="result-grid"
      role="table"
      aria-label={label ?? t.result}
      aria-rowcount={rows.length + 1}
      tabIndex={0}
      onScroll={(event) => setTop(event.currentTarget.scrollTop)}
    >
      <div className="result-grid-sheet">
        <div className="result-grid-row result-grid-head" role="row" aria-rowindex={1} style={style}>
          <div className="result-grid-number" aria-hidden />
          {shapes.map(({ name, type, isNumeric }) => (
            <div
              key={name}
              className={classes(isNumeric && "result-grid-right")}
              role="columnheader"
              title={`${name} ${type}`}
            >
              <strong>{name}</strong> <small>{type}</small>
            </div>
          ))}
        </div>
        <div className="result-grid-body" role="rowgroup" style={{ height: bodyHeight }}>
          {visible.map((row, offset) => (
            <div
              key={first + offset}
              className="result-grid-row"
              role="row"
              aria-rowindex={first + offset + 2}
              style={{ ...style, height: ROW_HEIGHT, top: (first + offset) * ROW_HEIGHT - passed }}
            >
              <div className="result-grid-number" aria-hidden>
                {first + offset + 1}
              </div>
              {shapes.map(({ name, isNumeric }) => (
                <Cell key={name} value={valueOf(row, name)} isNumeric={isNumeric} />
              ))}
            </div>
          ))}
        </div>
      </div>
      {rows.length === 0 && <p className="result-grid-none">{t.noRows}</p>}
    </div>
  );
}

function Cell({ value, isNumeric }: { value: Json; isNumeric: boolean }): ReactNode {
  const align = classes(isNumeric && "result-grid-right");
  if (value === null)
    return (
      <div className={align} role="cell">
        <span className="result-grid-null">NULL</span>
      </div>
    );
  const whole = valueText(value);
  const text = whole.length > MOST_CHARACTERS ? `${whole.slice(0, MOST_CHARACTERS)}…` : whole;
  return (
    <div className={align} role="cell" title={text}>
      {text.replaceAll("\n", "↵")}
    </div>
  );
}

function valueOf(row: JsonObject, name: string): Json {
  return Object.hasOwn(row, name) ? (row[name] ?? null) : null;
}

function shapeOf(
  column: SqlColumn,
  rows: readonly JsonObject[],
): SqlColumn & { characters: number; isNumeric: boolean } {
  // Both ends, since a sorted column has its longest values at one of them.
  const values = [...rows.slice(0, MEASURED_ROWS), ...rows.slice(-MEASURED_ROWS)].map((row) =>
    valueOf(row, column.name),
  );
  const longest = Math.max(
    column.name.length,
    column.type.length,
    5,
    ...values.map((value) => valueText(value).length),
  );
  const isNumeric = values.some((value) => typeof value === "number" || value instanceof ExactNumber);
  return { ...column, characters: isNumeric ? longest : Math.min(longest, 56), isNumeric };
}
