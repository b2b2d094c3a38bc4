import { Code, History, type LucideIcon, Play, Save, Undo2, Waypoints } from "lucide-react";
import { type ComponentType, type ReactNode, useState } from "react";
import { useNavigate, useParams } from "react-router";

import { type Definition, isActive, useDefinition, useRunHistory } from "../../api";
import { useTexts } from "../../i18n";
import {
  Badge,
  Button,
  commonTexts,
  Failed,
  LeaveGuard,
  LinkButton,
  Loading,
  Menu,
  PageHeader,
  param,
  Screen,
  StatusBadge,
  Tabs,
  UNGUARDED,
  useQueryState,
  useSaveKey,
} from "../../ui";
import { type Flavor, lineageOf, pageOf } from "./kinds";
import { RunHistory } from "./RunHistory";
import { RunOutcome } from "./RunOutcome";
import { texts } from "./texts";
import { useActions } from "./useActions";
import { useCheck } from "./useCheck";
import { useEditing } from "./useEditing";
import { type SettingsFormProps, Workbench } from "./Workbench";

const PARAMS = { tab: param.text("editor") };

export interface Panel {
  value: string;
  label: string;
  icon: LucideIcon;
  content: ReactNode;
}

/** A second file of the definition, which the page's Save writes too. */
export interface Companion {
  isDirty: boolean;
  isSaving: boolean;
  save: (onSaved: () => void) => void;
  discard: () => void;
}

interface LoadedProps {
  flavor: Flavor;
  children: (definition: Definition) => ReactNode;
}

/** Reads the definition that the address names. */
export function Loaded(props: LoadedProps): ReactNode {
  const { reference = "" } = useParams();
  return <Opened key={reference} reference={reference} {...props} />;
}

function Opened({ flavor: { kind, words }, reference, children }: LoadedProps & { reference: string }): ReactNode {
  const { data, error, isFetchedAfterMount, refetch } = useDefinition(kind, reference);
  // A name can pass to another definition. So the cache opens none, and no later reading swaps or closes it.
  const [opened, setOpened] = useState<Definition>();
  const isOwn = opened ? data?.id === opened.id : isFetchedAfterMount && !error;
  if (isOwn && data !== opened) setOpened(data);
  return (
    <Screen fill>
      {opened ? (
        children(opened)
      ) : (
        <>
          <PageHeader title={reference} crumbs={[{ label: words.title, to: `/${kind}` }]} />
          {error ? <Failed error={error} onRetry={refetch} /> : <Loading />}
        </>
      )}
    </Screen>
  );
}

interface DefinitionPageProps {
  flavor: Flavor;
  loaded: Definition;
  SettingsForm: ComponentType<SettingsFormProps>;
  panels?: Panel[];
  companion?: Companion;
}

export function DefinitionPage({
  flavor,
  loaded,
  SettingsForm,
  panels = [],
  companion,
}: DefinitionPageProps): ReactNode {
  const t = useTexts(texts);
  const common = useTexts(commonTexts);
  const navigate = useNavigate();
  const { kind, words } = flavor;
  const [{ tab: askedTab }, update] = useQueryState(PARAMS);
  const [runId, setRunId] = useState<number | null>(null);
  const editing = useEditing(kind, loaded);
  const { definition, draft } = editing;
  const unsaved = { replaces: String(definition.id), text: draft.text };
  const check = useCheck(kind, unsaved);
  const recentRuns = useRunHistory(kind, definition.id, { page: 1 }).data?.items ?? [];
  const actions = useActions(flavor, {
    onStarted: (run) => setRunId(run.run_id),
    onRenamed: (renamed) => void navigate(pageOf(kind, renamed), { replace: true, ...UNGUARDED }),
    onDeleted: () => void navigate(`/${kind}`, { replace: true, ...UNGUARDED }),
  });

  const isDirty = draft.isDirty || companion?.isDirty === true;
  const isSaving = editing.isSaving || companion?.isSaving === true;
  const isRunning = recentRuns.some(({ status }) => isActive(status));
  const table = definition.table ?? definition.name;

  function save(onSaved?: (saved: Definition) => void): void {
    const saveOwn = (): void => (draft.isDirty ? editing.save(onSaved) : onSaved?.(definition));
    if (companion?.isDirty) companion.save(saveOwn);
    else saveOwn();
  }
  function discard(): void {
    draft.discard();
    companion?.discard();
  }
  useSaveKey(() => isSaving || save());

  const tabs = [
    { value: "editor", label: t.editor, icon: Code },
    ...panels,
    { value: "history", label: t.history, icon: History },
  ];
  const tab = tabs.some(({ value }) => value === askedTab) ? askedTab : "editor";
  return (
    <>
      <PageHeader
        title={definition.name}
        description={definition.description}
        crumbs={[{ label: words.title, to: `/${kind}` }]}
        badges={
          <>
            {recentRuns[0] && <StatusBadge status={isRunning ? "running" : recentRuns[0].status} />}
            {isDirty && <Badge tone="warning">{t.unsaved}</Badge>}
          </>
        }
        actions={
          <>
            <LinkButton variant="ghost" icon={Waypoints} to={lineageOf(table)}>
              {t.lineage}
            </LinkButton>
            <Button icon={Save} title="Ctrl+S" disabled={!isDirty} busy={isSaving} onClick={() => save()}>
              {common.save}
            </Button>
            <Button
              variant="primary"
              icon={Play}
              disabled={isSaving}
              busy={isRunning || actions.starting !== undefined}
              onClick={() => save(actions.run)}
            >
              {isRunning ? common.running : isDirty ? t.saveAndRun : t.run}
            </Button>
            <Menu
              items={[
                { label: t.discard, icon: Undo2, disabled: !isDirty, onSelect: discard },
                ...actions.menuOf(definition, isDirty),
              ]}
            />
          </>
        }
      />
      {runId !== null && <RunOutcome key={runId} runId={runId} onClose={() => setRunId(null)} />}
      <Tabs label={t.parts} value={tab} tabs={tabs} onChange={(tab) => update({ tab })} />
      {/* Hidden and not removed, so that editors keep their undo history and the preview its rows. */}
      <div className="definition-panel" hidden={tab !== "editor"}>
        <Workbench
          flavor={flavor}
          file={definition.path ?? ""}
          table={table}
          unsaved={unsaved}
          check={check}
          onChange={draft.setText}
          SettingsForm={SettingsForm}
        />
      </div>
      {panels.map(({ value, content }) => (
        <div key={value} className="definition-panel" hidden={tab !== value}>
          {content}
        </div>
      ))}
      {tab === "history" && <RunHistory kind={kind} summary={definition} />}
      {actions.dialog}
      {editing.conflictDialog}
      <LeaveGuard when={isDirty} />
    </>
  );
}
