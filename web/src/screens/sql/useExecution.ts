import { useEffect, useRef, useState } from "react";

import { refresh, runSql, type SqlResult } from "../../api";
import { toast } from "../../ui";
import { isQuery, type Statement } from "./statements";

const SHOWN_ROWS = 10_000;

export interface Outcome {
  statement: Statement;
  milliseconds: number;
  result?: SqlResult;
  error?: unknown;
}

export interface Execution {
  /** Of the statements that have ended. Only the last can have an error. */
  outcomes: Outcome[];
  /** Of the whole script. */
  count: number;
  isRunning: boolean;
}

async function outcomeOf(statement: Statement, signal: AbortSignal): Promise<Outcome> {
  const start = performance.now();
  // Only a query is cut short, so nothing else ever has to run again for the rest of its rows.
  const limit = isQuery(statement) ? SHOWN_ROWS : undefined;
  const ending = await runSql(statement.padding + statement.text, { limit, signal }).then(
    (result) => ({ result }),
    (error: unknown) => ({ error }),
  );
  return { statement, milliseconds: performance.now() - start, ...ending };
}

/** Runs statements in turn, until one fails. Leaving the page cancels queries, but lets a script that writes go on. */
export function useExecution(): Execution & { run: (statements: Statement[]) => void; cancel: () => void } {
  const [execution, setExecution] = useState<Execution>({ outcomes: [], count: 0, isRunning: false });
  const current = useRef<{ stop: AbortController; onlyReads: boolean; isLeft?: boolean }>(null);
  useEffect(
    () => () => {
      if (current.current?.onlyReads) current.current.stop.abort();
      else if (current.current) current.current.isLeft = true;
    },
    [],
  );

  async function run(statements: Statement[]): Promise<void> {
    const stop = new AbortController();
    const count = statements.length;
    const outcomes: Outcome[] = [];
    current.current = { stop, onlyReads: statements.every(isQuery) };
    for (const statement of statements) {
      setExecution({ outcomes: [...outcomes], count, isRunning: true });
      outcomes.push(await outcomeOf(statement, stop.signal));
      if (outcomes.at(-1)?.error) break;
    }
    setExecution({ outcomes, count, isRunning: false });
    const error = outcomes.at(-1)?.error;
    if (error && current.current.isLeft) toast.error(error);
    if (!current.current.onlyReads) refresh();
    current.current = null;
  }

  return {
    ...execution,
    run: (statements) => void (current.current ?? run(statements)),
    cancel: () => current.current?.stop.abort(),
  };
}
