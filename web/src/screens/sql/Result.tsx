import { useMutation } from "@tanstack/react-query";
import { Download, Table2 } from "lucide-react";
import type { ReactNode } from "react";

import { isAbort, type SqlResult } from "../../api";
import { useFormat, useTexts } from "../../i18n";
import { commonTexts, Empty, ErrorNotice, Loading, Menu, Notice, ResultGrid, toast } from "../../ui";
import { download, type FileFormat, FORMATS } from "./download";
import { isQuery } from "./statements";
import { texts } from "./texts";
import type { Execution, Outcome } from "./useExecution";

export function Result({ execution, shown }: { execution: Execution; shown: Outcome | undefined }): ReactNode {
  const t = useTexts(texts);
  const common = useTexts(commonTexts);
  const { number } = useFormat();
  const { outcomes, count, isRunning } = execution;
  if (isRunning) return <Loading label={count > 1 ? t.progress(outcomes.length + 1, count) : `${common.running}…`} />;
  if (!shown) return <Empty icon={Table2} title={t.noResult} hint={t.scriptHint} />;

  const { statement, result, error } = shown;
  const hasRows = result !== undefined && result.columns.length > 0;
  // Those of every statement, since only one result is in view.
  const warnings = new Set(outcomes.flatMap((outcome) => outcome.result?.warnings ?? []));
  return (
    <>
      <div className="sql-notices">
        {isAbort(error) ? (
          <Notice tone="warning">{isQuery(statement) ? t.cancelled : t.cancelledWrite}</Notice>
        ) : (
          <ErrorNotice error={error} />
        )}
        {count > 1 && outcomes.at(-1)?.error !== undefined && <Notice>{t.stoppedAt(outcomes.length, count)}</Notice>}
        {result && !hasRows && (
          <Notice tone="success">{result.rows_written === null ? t.done : t.written(result.rows_written)}</Notice>
        )}
        {[...warnings].map((warning) => (
          <Notice key={warning} tone="warning">
            {warning}
          </Notice>
        ))}
        {result?.truncated && <Notice>{t.truncated(number(result.rows.length))}</Notice>}
      </div>
      {hasRows && <Rows outcome={shown} result={result} />}
    </>
  );
}

function Rows({ outcome, result }: { outcome: Outcome; result: SqlResult }): ReactNode {
  const t = useTexts(texts);
  const { duration } = useFormat();
  const saving = useMutation({
    mutationFn: (format: FileFormat) => download(outcome.statement, result, format),
    onError: toast.error,
  });
  const items = FORMATS.map((format) => ({ label: format.toUpperCase(), onSelect: () => saving.mutate(format) }));
  return (
    <>
      <ResultGrid columns={result.columns} rows={result.rows} />
      <div className="row sql-bar">
        <span
          className="grow muted small"
          role="status"
        >{`${t.rowCount(result.rows.length)} · ${duration(outcome.milliseconds)}`}</span>
        <Menu label={t.download} showLabel icon={Download} size="small" busy={saving.isPending} items={items} />
      </div>
    </>
  );
}
