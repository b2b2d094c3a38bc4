import { SearchX } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";

import { useTexts } from "../../i18n";
import { Badge, Card, type Column, Empty, Pager, Table, type Tone } from "../../ui";
import { rootAddress } from "../lineage/addresses";
import { findSpot, type Graph } from "../lineage/graph/graph";
import { texts as lineageTexts } from "../lineage/texts";
import { texts } from "./texts";
import { usePaging } from "./usePaging";

/** The gravest first. */
export const FINDING_KINDS = ["broken", "failing", "missing", "orphaned", "unused view", "unused column"] as const;

export interface Finding {
  kind: (typeof FINDING_KINDS)[number];
  subject: string;
  cause: string;
  /** Names, parted by commas. */
  affects?: string | null;
}

const TONES: Partial<Record<Finding["kind"], Tone>> = {
  broken: "danger",
  failing: "danger",
  missing: "warning",
  orphaned: "warning",
};
const MOST_AFFECTED = 5;

/** A subject becomes a link once the graph is here, if it is in it. */
export function Findings({ findings, graph }: { findings: Finding[]; graph?: Graph }): ReactNode {
  const t = useTexts(texts);
  const { more } = useTexts(lineageTexts);
  const [page, setPage] = usePaging(findings);
  if (findings.length === 0) return <Empty icon={SearchX} title={t.noFindings} />;
  const columns: Column<Finding>[] = [
    { header: t.finding, cell: ({ kind }) => <Badge tone={TONES[kind]}>{t[kind]}</Badge> },
    {
      header: t.subject,
      cell({ subject }) {
        const spot = graph && findSpot(graph, subject);
        const name = spot ? <Link to={rootAddress("dependencies", spot)}>{subject}</Link> : subject;
        return <p className="dependencies-subject">{name}</p>;
      },
    },
    { header: t.cause, cell: ({ cause }) => <p className="dependencies-cause">{cause}</p> },
    {
      header: t.affects,
      hideWhenNarrow: true,
      cell({ affects }) {
        const names = affects?.split(", ") ?? [];
        const rest = names.length > MOST_AFFECTED ? [more(names.length - MOST_AFFECTED)] : [];
        return <span className="muted small">{[...names.slice(0, MOST_AFFECTED), ...rest].join(", ")}</span>;
      },
    },
  ];
  return (
    <Card flush footer={<Pager page={page} onChange={setPage} />}>
      <Table label={t.diagnostics} columns={columns} rows={page.items} rowKey={(row) => findings.indexOf(row)} />
    </Card>
  );
}
