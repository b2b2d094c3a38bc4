import { Check, Plus } from "lucide-react";
import { type ReactNode, useState } from "react";

import { hasRole, type Page, type Summary, useGet, useIdentity } from "../../../api";
import { useTexts } from "../../../i18n";
import { Async, Button, SearchBox } from "../../../ui";
import { KindIcon } from "../dag/KindIcon";
import { texts } from "./texts";
import { type Offer, useStepActions } from "./useStepActions";

export const OFFER_TYPE = "application/x-lineal-step";
const COMPUTE: Offer = { kind: "compute", subject: "SELECT 1 AS branch" };
const BATCH = 25;
const LARGEST_PAGE = 1000;

interface ItemProps {
  offer: Offer;
  label: string;
  onAdded: () => void;
}

function Item({ offer, label, onAdded }: ItemProps): ReactNode {
  const t = useTexts(texts);
  const { holderOf, add } = useStepActions();
  const isUsed = holderOf(offer) !== undefined;
  return (
    <button
      type="button"
      className="pipeline-offer"
      aria-label={isUsed ? t.show(label) : t.add(label)}
      title={label}
      draggable={!isUsed}
      onDragStart={(event) => event.dataTransfer.setData(OFFER_TYPE, JSON.stringify(offer))}
      onClick={() => {
        add(offer);
        onAdded();
      }}
    >
      <KindIcon kind={offer.kind} />
      <span className="grow truncate">{label}</span>
      {isUsed ? <Check size={14} /> : <Plus size={14} />}
    </button>
  );
}

interface GroupProps {
  kind: "transform" | "model" | "graph";
  search: string;
  onAdded: () => void;
}

function Group({ kind, search, onAdded }: GroupProps): ReactNode {
  const t = useTexts(texts);
  const [size, setSize] = useState(BATCH);
  const found = useGet<Page<Summary>>(`/${kind}s`, {
    query: { search, sort: "name", page_size: size },
    keepPrevious: true,
  });
  return (
    <div role="group" aria-label={t[`${kind}s`]}>
      <h3>{t[`${kind}s`]}</h3>
      <Async query={found} isEmpty={({ total }) => total === 0} empty={<p className="muted small">{t.noneFound}</p>}>
        {({ items, total }) => (
          <>
            {items.map(({ name }) => (
              <Item key={name} offer={{ kind, subject: name }} label={name} onAdded={onAdded} />
            ))}
            {size < Math.min(total, LARGEST_PAGE) && (
              <Button size="small" variant="ghost" onClick={() => setSize(size + BATCH)}>
                {t.more}
              </Button>
            )}
          </>
        )}
      </Async>
    </div>
  );
}

export function Palette({ onAdded }: { onAdded: () => void }): ReactNode {
  const t = useTexts(texts);
  const [search, setSearch] = useState("");
  const isAdmin = hasRole(useIdentity(), "admin");
  return (
    <section className="pipeline-palette" aria-label={t.palette}>
      <SearchBox label={t.findStep} value={search} onChange={setSearch} />
      <div className="pipeline-offers">
        <Item offer={COMPUTE} label={t.computeStep} onAdded={onAdded} />
        <Group kind="transform" search={search} onAdded={onAdded} />
        <Group kind="model" search={search} onAdded={onAdded} />
        {isAdmin && <Group kind="graph" search={search} onAdded={onAdded} />}
      </div>
    </section>
  );
}
