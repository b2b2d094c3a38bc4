import { ArrowDownUp } from "lucide-react";
import { type ReactNode, useState } from "react";

import { api, useChange } from "../../api";
import { useTexts } from "../../i18n";
import { Button, commonTexts, Dialog, ErrorNotice, Field, Notice, Select, toast } from "../../ui";
import { isAt, type Pair, type Place, placeOf, type Schema } from "./model";
import { texts } from "./texts";

interface EndProps {
  legend: string;
  schema: Schema;
  place?: Place;
  onChange: (place?: Place) => void;
}

function End({ legend, schema, place, onChange }: EndProps): ReactNode {
  const t = useTexts(texts);
  const none = { value: "", label: t.choose };
  const tables = schema.tables.map(({ id, label }) => ({ value: id, label }));
  const fields = place?.table.columns.map(({ name }) => ({ value: name, label: name })) ?? [];
  return (
    <fieldset className="schema-choice">
      <legend>{legend}</legend>
      <Field label={t.table}>
        <Select
          value={place?.table.id ?? ""}
          options={[none, ...tables]}
          onChange={(id) => onChange(placeOf(schema, id))}
        />
      </Field>
      <Field label={t.field}>
        <Select
          value={place?.field?.name ?? ""}
          options={[none, ...fields]}
          disabled={!place}
          onChange={(name) => onChange(place && placeOf(schema, place.table.id, name))}
        />
      </Field>
    </fieldset>
  );
}

interface DeclareDialogProps {
  schema: Schema;
  initial: Pair;
  onDeclared: () => void;
  onClose: () => void;
}

/** Confirms a drag, and is also the keyboard's way to a relationship. */
export function DeclareDialog({ schema, initial, onDeclared, onClose }: DeclareDialogProps): ReactNode {
  const t = useTexts(texts);
  const common = useTexts(commonTexts);
  const [{ from, to }, setPair] = useState(initial);
  const declare = useChange(() =>
    api.post("/relationships", { relationships: [{ from: from?.field?.id, to: to?.field?.id }] }),
  );
  const [own, key] = [from?.field, to?.field];
  const exists =
    from && to && own && key && schema.relationships.some((known) => isAt(known.from, from) && isAt(known.to, to));
  const isReady = own !== undefined && key !== undefined && !exists;

  function change(pair: Pair): void {
    declare.reset();
    setPair(pair);
  }

  function onSuccess(): void {
    toast.success(t.added(1));
    onDeclared();
    onClose();
  }

  const footer = (
    <>
      <Button onClick={onClose}>{common.cancel}</Button>
      <Button type="submit" variant="primary" disabled={!isReady} busy={declare.isPending}>
        {t.confirmAdd}
      </Button>
    </>
  );
  return (
    <Dialog title={t.add} onClose={onClose} onSubmit={() => declare.mutate(undefined, { onSuccess })} footer={footer}>
      <End legend={t.from} schema={schema} place={from} onChange={(from) => change({ from, to })} />
      <Button className="schema-swap" size="small" icon={ArrowDownUp} onClick={() => change({ from: to, to: from })}>
        {t.swap}
      </Button>
      <End legend={t.to} schema={schema} place={to} onChange={(to) => change({ from, to })} />
      {own && key && (
        <p className="schema-direction mono" aria-live="polite">
          {own.id} → {key.id}
        </p>
      )}
      {exists && <Notice tone="warning">{t.exists}</Notice>}
      {own && key && own.type !== key.type && <Notice tone="warning">{t.typesDiffer(own.type, key.type)}</Notice>}
      <p className="muted">{t.onlyMetadata}</p>
      <ErrorNotice error={declare.error} />
    </Dialog>
  );
}
