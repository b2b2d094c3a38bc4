import { useMutation } from "@tanstack/react-query";
import { Eye } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";

import { api, isAbort, type SqlResult } from "../../api";
import { useTexts } from "../../i18n";
import { Badge, Button, Card, commonTexts, Empty, ErrorNotice, Loading, Notice, ResultGrid } from "../../ui";
import type { EditedKind } from "./kinds";
import { texts } from "./texts";
import type { Unsaved } from "./useCheck";

interface Previewing {
  result?: SqlResult;
  error: Error | null;
  isRunning: boolean;
  /** Whether the text has changed since. */
  isStale: boolean;
  start: () => void;
  cancel: () => void;
}

export function usePreview(kind: EditedKind, unsaved: Unsaved): Previewing {
  const stop = useRef<AbortController>(null);
  const { data, error, isPending, variables, mutate } = useMutation({
    mutationFn(sent: Unsaved): Promise<SqlResult> {
      stop.current?.abort();
      stop.current = new AbortController();
      return api.post(`/drafts/${kind}/preview`, sent, { exact: true, signal: stop.current.signal });
    },
  });
  useEffect(() => () => stop.current?.abort(), []);
  return {
    result: data,
    error: isAbort(error) ? null : error,
    isRunning: isPending,
    isStale: variables?.text !== unsaved.text,
    start: () => mutate(unsaved),
    cancel: () => stop.current?.abort(),
  };
}

export function Preview({ preview, hint }: { preview: Previewing; hint: string }): ReactNode {
  const t = useTexts(texts);
  const common = useTexts(commonTexts);
  const { result, error, isRunning, isStale } = preview;
  const actions = (
    <>
      {(result || error) && isStale && <Badge tone="warning">{t.stalePreview}</Badge>}
      {result && (
        <span className="muted small">{(result.truncated ? t.firstRows : t.rowCount)(result.rows.length)}</span>
      )}
      <Button
        size="small"
        icon={isRunning ? undefined : Eye}
        title="Ctrl+Enter"
        onClick={isRunning ? preview.cancel : preview.start}
      >
        {isRunning ? common.cancel : t.showPreview}
      </Button>
    </>
  );
  return (
    <Card title={t.preview} actions={actions} flush fill className="definition-preview">
      {isRunning && <Loading />}
      <ErrorNotice error={error} />
      {result?.warnings.map((warning, position) => (
        <Notice key={position} tone="warning">
          {warning}
        </Notice>
      ))}
      {result && <ResultGrid label={t.preview} columns={result.columns} rows={result.rows} />}
      {!isRunning && !error && !result && <Empty icon={Eye} title={t.noPreview} hint={hint} />}
    </Card>
  );
}
