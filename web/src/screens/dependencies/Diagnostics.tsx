import { useMutation } from "@tanstack/react-query";
import { CircleCheck, RotateCw } from "lucide-react";
import type { ReactNode } from "react";

import { api, useGet } from "../../api";
import { useFormat, useTexts } from "../../i18n";
import {
  Async,
  Button,
  commonTexts,
  Empty,
  Loading,
  Notice,
  param,
  SearchBox,
  Select,
  toast,
  Toolbar,
  useQueryState,
} from "../../ui";
import type { Graph } from "../lineage/graph/graph";
import { type Finding, FINDING_KINDS, Findings } from "./Findings";
import { texts } from "./texts";

const PARAMS = { search: param.text(), kind: param.choice(["all", ...FINDING_KINDS], "all") };
const POLL_MS = 700;

interface Report {
  status: "ready" | "rebuilding";
  generated_at: string | null;
  stale: boolean;
  diagnostics: Finding[];
}

export function Diagnostics({ graph }: { graph?: Graph }): ReactNode {
  const t = useTexts(texts);
  const common = useTexts(commonTexts);
  const format = useFormat();
  const [{ search, kind }, update] = useQueryState(PARAMS);
  const report = useGet<Report>("/content-graph/diagnostics", { poll: (own) => own?.stale === true && POLL_MS });
  const rebuild = useMutation({
    mutationFn: () => api.post("/content-graph/rebuild"),
    onSuccess: () => report.refetch(),
    onError: toast.error,
  });

  const all = report.data?.diagnostics ?? [];
  const ofKind = (wanted: Finding["kind"]): Finding[] => all.filter((finding) => finding.kind === wanted);
  const shown = (kind === "all" ? FINDING_KINDS : [kind])
    .flatMap(ofKind)
    .filter(({ subject, cause }) => `${subject}\n${cause}`.toLowerCase().includes(search.toLowerCase()));
  const kinds = FINDING_KINDS.map((value) => ({ value, label: `${t[value]} (${ofKind(value).length})` }));
  return (
    <>
      <Toolbar>
        <SearchBox value={search} onChange={(search) => update({ search }, { replace: true })} />
        <Select
          aria-label={t.finding}
          value={kind}
          options={[{ value: "all", label: common.all }, ...kinds]}
          onChange={(kind) => update({ kind })}
        />
        <div className="row dependencies-rebuild">
          {report.data?.generated_at && (
            <span className="muted small">{t.asOf(format.dateTime(report.data.generated_at))}</span>
          )}
          <Button icon={RotateCw} busy={rebuild.isPending} onClick={() => rebuild.mutate()}>
            {t.rebuild}
          </Button>
        </div>
      </Toolbar>
      <Async query={report}>
        {({ status, stale }) =>
          status === "rebuilding" ? (
            <Loading label={t.working} />
          ) : (
            <>
              {stale && <Notice>{t.stale}</Notice>}
              {all.length === 0 ? (
                <Empty icon={CircleCheck} title={t.healthy} />
              ) : (
                <Findings key={`${kind} ${search}`} findings={shown} graph={graph} />
              )}
            </>
          )
        }
      </Async>
    </>
  );
}
