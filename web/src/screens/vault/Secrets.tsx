import "./Secrets.css";

import { KeyRound, Pencil, Plus, SearchX, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";

import { useGet } from "../../api";
import { useTexts } from "../../i18n";
import { Async, Button, Card, type Column, Empty, IconButton, SearchBox, Table } from "../../ui";
import { DeleteSecretDialog, SecretDialog } from "./SecretDialogs";
import { texts } from "./texts";

/** A list that is no longer than this needs no search. */
const FEW = 8;

type Open = { dialog: "set"; name?: string } | { dialog: "delete"; name: string };

/** Those of a model, or else of the project. */
export function Secrets({ model }: { model?: number }): ReactNode {
  const t = useTexts(texts);
  const names = useGet<string[]>("/vault", { query: { model } });
  const [search, setSearch] = useState("");
  const [open, setOpen] = useState<Open | null>(null);
  const all = names.data ?? [];
  const found = all.filter((name) => name.toLowerCase().includes(search.trim().toLowerCase()));
  const [title, use] = model === undefined ? [t.ofProject, t.projectUse] : [t.ofModel, t.modelUse];

  const columns: Column<string>[] = [
    { header: t.name, cell: (name) => <code className="vault-name">{name}</code> },
    {
      header: t.value,
      hideWhenNarrow: true,
      cell: () => (
        <span className="muted" role="img" aria-label={t.hidden}>
          ••••••••
        </span>
      ),
    },
    {
      header: t.actions,
      hideHeader: true,
      align: "right",
      cell: (name) => (
        <div className="row">
          <IconButton
            icon={Pencil}
            label={t.replaceNamed(name)}
            size="small"
            onClick={() => setOpen({ dialog: "set", name })}
          />
          <IconButton
            icon={Trash2}
            label={t.deleteNamed(name)}
            size="small"
            onClick={() => setOpen({ dialog: "delete", name })}
          />
        </div>
      ),
    },
  ];
  const actions = (
    <>
      {(all.length > FEW || search) && <SearchBox value={search} onChange={setSearch} />}
      <Button variant="primary" icon={Plus} onClick={() => setOpen({ dialog: "set" })}>
        {t.add}
      </Button>
    </>
  );
  const empty =
    all.length > 0 ? <Empty icon={SearchX} title={t.noMatches} /> : <Empty icon={KeyRound} title={t.none} />;
  return (
    <>
      <Card title={title} actions={actions} flush footer={<p className="muted small">{use}</p>}>
        <Async query={names} isEmpty={() => found.length === 0} empty={empty}>
          {() => <Table label={title} columns={columns} rows={found} rowKey={(name) => name} />}
        </Async>
      </Card>
      {open?.dialog === "set" && (
        <SecretDialog model={model} name={open.name} taken={all} onClose={() => setOpen(null)} />
      )}
      {open?.dialog === "delete" && <DeleteSecretDialog model={model} name={open.name} onClose={() => setOpen(null)} />}
    </>
  );
}
