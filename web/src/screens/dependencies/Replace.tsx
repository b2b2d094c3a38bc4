import { useMutation } from "@tanstack/react-query";
import { FileDiff } from "lucide-react";
import { type ReactNode, useId, useState } from "react";

import { api, useChange } from "../../api";
import { useTexts } from "../../i18n";
import { Button, Card, ConfirmDialog, Empty, ErrorNotice, Field, Input, Loading, Notice } from "../../ui";
import { findDataset, type Graph } from "../lineage/graph/graph";
import { Mapping } from "./Mapping";
import { Preview, type Replacement } from "./Preview";
import { texts } from "./texts";

const ROUTE = "/content-graph/replace";

interface Draft {
  old: string;
  next: string;
  names: Map<string, string>;
}

export function Replace({ graph }: { graph: Graph }): ReactNode {
  const t = useTexts(texts);
  const offers = useId();
  const [draft, setDraft] = useState<Draft>({ old: "", next: "", names: new Map() });
  const [isConfirming, setConfirming] = useState(false);
  const request = {
    old: draft.old.trim(),
    new: draft.next.trim(),
    columns: Object.fromEntries([...draft.names].filter(([, name]) => name !== "")),
  };
  const preview = useMutation({ mutationFn: () => api.post<Replacement>(ROUTE, request) });
  const apply = useChange((confirm: string) => api.post<Replacement>(ROUTE, { ...request, confirm }));

  /** A preview holds only for what it was made from. */
  function edit(change: Partial<Draft>): void {
    setDraft({ ...draft, ...change });
    preview.reset();
    apply.reset();
  }

  const old = findDataset(graph, request.old);
  const readable = [...graph.datasets.values()].filter(({ kind }) => kind !== "exposure" && kind !== "step");
  const planned = preview.data;
  const canApply = planned && planned.files > 0 && apply.isIdle;
  return (
    <div className="dependencies-replace">
      <Card title={t.sources}>
        <form
          className="stack"
          onSubmit={(event) => {
            event.preventDefault();
            apply.reset();
            preview.mutate();
          }}
        >
          <Field label={t.old} hint={t.oldHint}>
            <Input
              list={offers}
              autoComplete="off"
              value={draft.old}
              onChange={(event) => edit({ old: event.target.value, names: new Map() })}
            />
          </Field>
          <Field label={t.new} hint={t.newHint}>
            <Input
              list={offers}
              autoComplete="off"
              value={draft.next}
              onChange={(event) => edit({ next: event.target.value })}
            />
          </Field>
          <datalist id={offers}>
            {readable.map(({ id }) => (
              <option key={id} value={id} />
            ))}
          </datalist>
          {old && old.columns.length > 0 && (
            <Mapping
              old={old}
              next={findDataset(graph, request.new)}
              names={draft.names}
              onChange={(names) => edit({ names })}
            />
          )}
          <Button
            type="submit"
            variant={canApply ? "secondary" : "primary"}
            icon={FileDiff}
            disabled={!request.old || !request.new}
            busy={preview.isPending}
          >
            {t.preview}
          </Button>
        </form>
      </Card>
      <Card
        title={t.edits}
        actions={
          canApply && (
            <Button size="small" variant="primary" onClick={() => setConfirming(true)}>
              {t.change(planned.files)}
            </Button>
          )
        }
      >
        <ErrorNotice error={preview.error ?? apply.error} />
        {apply.data && <Notice tone="success">{t.changed(apply.data.files)}</Notice>}
        {preview.isIdle && <Empty icon={FileDiff} title={t.noPreview} hint={t.noPreviewHint} />}
        {preview.isPending && <Loading />}
        {planned && <Preview replacement={planned} />}
      </Card>
      {isConfirming && planned && (
        <ConfirmDialog
          title={t.confirmTitle}
          confirmLabel={t.confirm}
          busy={apply.isPending}
          onConfirm={() => apply.mutate(planned.fingerprint, { onSettled: () => setConfirming(false) })}
          onClose={() => setConfirming(false)}
        >
          <p>{t.confirmText(request.old, request.new)}</p>
        </ConfirmDialog>
      )}
    </div>
  );
}
