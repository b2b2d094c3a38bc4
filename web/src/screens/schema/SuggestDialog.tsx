import { useQuery } from "@tanstack/react-query";
import { SearchCheck, Sparkles } from "lucide-react";
import { type ReactNode, useState } from "react";

import { api, useChange } from "../../api";
import { useTexts } from "../../i18n";
import {
  Button,
  commonTexts,
  Dialog,
  Empty,
  ErrorNotice,
  Failed,
  Field,
  Loading,
  MultiSelect,
  toast,
  Toolbar,
} from "../../ui";
import type { SchemaTable } from "./model";
import { type Suggestion, Suggestions } from "./Suggestions";
import { texts } from "./texts";

interface SuggestDialogProps {
  connection: string;
  /** Those of the chosen connection and schema. */
  tables: SchemaTable[];
  onClose: () => void;
}

export function SuggestDialog({ connection, tables, onClose }: SuggestDialogProps): ReactNode {
  const t = useTexts(texts);
  const common = useTexts(commonTexts);
  const [chosen, setChosen] = useState<string[]>([]);
  const [ticked, setTicked] = useState<Suggestion[]>([]);
  // A query, so that closing the dialog stops the measuring. It runs only when it is asked to.
  const search = useQuery({
    queryKey: ["relationship-suggestions"],
    queryFn: ({ signal }) => {
      const body = { connection: connection || null, tables: chosen.length > 0 ? chosen : tables.map(({ id }) => id) };
      return api.post<Suggestion[]>("/relationship-suggestions", body, { signal });
    },
    enabled: false,
    gcTime: 0,
  });
  const apply = useChange(() =>
    api.post("/relationships", { relationships: ticked.map(({ from, to }) => ({ from, to })) }),
  );

  function measure(): void {
    setTicked([]);
    apply.reset();
    void search.refetch();
  }

  function onSuccess(): void {
    toast.success(t.added(ticked.length));
    onClose();
  }

  function results(): ReactNode {
    if (search.isFetching) return <Loading label={t.measuring} />;
    if (search.error) return <Failed error={search.error} onRetry={measure} />;
    if (search.data?.length === 0) return <Empty icon={SearchCheck} title={t.noSuggestions} />;
    return search.data && <Suggestions suggestions={search.data} ticked={ticked} onTick={setTicked} />;
  }

  const footer = (
    <>
      <p className="grow muted small schema-footnote">{t.onlyMetadata}</p>
      <Button onClick={onClose}>{common.cancel}</Button>
      <Button
        variant="primary"
        disabled={ticked.length === 0}
        busy={apply.isPending}
        onClick={() => apply.mutate(undefined, { onSuccess })}
      >
        {t.apply(ticked.length)}
      </Button>
    </>
  );
  const options = tables.map(({ id, label }) => ({ value: id, label }));
  return (
    <Dialog wide title={t.suggestTitle} onClose={onClose} footer={footer}>
      <p className="muted">{t.suggestHint}</p>
      <Toolbar>
        <Field label={t.referringTables} className="schema-tables-choice">
          <MultiSelect label={t.referringTables} value={chosen} options={options} onChange={setChosen} />
        </Field>
        <Button icon={Sparkles} busy={search.isFetching} onClick={measure} data-autofocus>
          {t.measure}
        </Button>
      </Toolbar>
      <ErrorNotice error={apply.error} />
      {results()}
    </Dialog>
  );
}
