import { Network, Play, SlidersHorizontal, Square } from "lucide-react";
import { lazy, type ReactNode, Suspense, useState } from "react";
import { useParams } from "react-router";

import { path, useDefinition, useGet } from "../../api";
import { useTexts } from "../../i18n";
import {
  Async,
  Button,
  Empty,
  ErrorNotice,
  Loading,
  Notice,
  PageHeader,
  param,
  Screen,
  StatusBadge,
  Tabs,
  useQueryState,
} from "../../ui";
import { Details } from "./Details";
import { GraphDrawing } from "./GraphDrawing";
import { LastRun } from "./LastRun";
import { type Diagram, runStatus } from "./model";
import { ParametersDialog } from "./ParametersDialog";
import { texts } from "./texts";
import { useGraphRun } from "./useGraphRun";

const CodeEditor = lazy(async () => ({ default: (await import("../../ui/editor")).CodeEditor }));

const ADDRESS = { tab: param.choice(["diagram", "xml"], "diagram"), node: param.text(), edge: param.text() };

export function GraphPage(): ReactNode {
  const { name = "" } = useParams();
  return <Graph key={name} name={name} />;
}

function Graph({ name }: { name: string }): ReactNode {
  const t = useTexts(texts);
  const [{ tab, node, edge }, update] = useQueryState(ADDRESS);
  const definition = useDefinition("graphs", name);
  const diagram = useGet<Diagram>(path`/graphs/${name}/diagram`);
  const runner = useGraphRun(name);
  const [parameters, setParameters] = useState("");
  const [isAsking, setAsking] = useState(false);

  const selected = { block: node, wire: edge };
  const lastRun = diagram.data?.last_run;
  const status = runner.isBusy ? "running" : lastRun && runStatus(lastRun);
  const lastFailure = runner.isBusy ? null : lastRun?.phases.find((phase) => phase.status === "failed")?.reason;
  const actions = diagram.data && (
    <>
      <Tabs
        segmented
        label={t.views}
        value={tab}
        tabs={[
          { value: "diagram", label: t.diagram },
          { value: "xml", label: "XML" },
        ]}
        onChange={(tab) => update({ tab })}
      />
      {runner.cancel ? (
        <Button icon={Square} onClick={runner.cancel}>
          {t.stop}
        </Button>
      ) : (
        <Button icon={SlidersHorizontal} onClick={() => setAsking(true)}>
          {t.parameters}
        </Button>
      )}
      <Button variant="primary" icon={Play} busy={runner.isBusy} onClick={() => runner.start()}>
        {t.run}
      </Button>
    </>
  );

  const xml = (
    <Async query={definition}>
      {({ text }) => (
        <Suspense fallback={<Loading />}>
          <CodeEditor label="XML" language="text" value={text} />
        </Suspense>
      )}
    </Async>
  );
  const drawing = (diagram: Diagram): ReactNode =>
    diagram.nodes.length === 0 ? (
      <Empty
        icon={Network}
        title={t.nothingToDraw}
        action={<Button onClick={() => update({ tab: "xml" })}>{t.showXml}</Button>}
      />
    ) : (
      <>
        <GraphDrawing
          diagram={diagram}
          selected={selected}
          onSelect={({ block, wire }) => update({ node: block, edge: wire }, { replace: true })}
        />
        <div className="drawing-panels">
          <LastRun run={diagram.last_run} changedAt={definition.data?.updated_at} />
          <Details diagram={diagram} selected={selected} />
        </div>
      </>
    );

  return (
    <Screen fill className="drawing-screen">
      <PageHeader
        title={definition.data?.name ?? name}
        crumbs={[{ label: t.graphs, to: "/graphs" }]}
        badges={status && <StatusBadge status={status} />}
        actions={actions}
      />
      <Async query={diagram}>
        {(diagram) => (
          <>
            {diagram.problem && <Notice tone="warning">{`${t.problem}\n${diagram.problem}`}</Notice>}
            <ErrorNotice error={runner.failure ?? lastFailure} />
            {tab === "xml" ? xml : drawing(diagram)}
          </>
        )}
      </Async>
      {isAsking && (
        <ParametersDialog
          text={parameters}
          onChange={setParameters}
          onRun={runner.start}
          onClose={() => setAsking(false)}
        />
      )}
    </Screen>
  );
}
