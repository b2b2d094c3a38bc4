import "./editor.css";

import { type ReactNode, useEffect, useState } from "react";
import { useParams } from "react-router";

import { type Definition, errorDetails, useDefinition } from "../../../api";
import { useTexts } from "../../../i18n";
import {
  Card,
  Failed,
  Field,
  Input,
  LeaveGuard,
  Loading,
  Notice,
  param,
  Screen,
  useQueryState,
  useSaveKey,
} from "../../../ui";
import { CodeEditor } from "../../../ui/editor";
import { texts as pipelineTexts } from "../texts";
import { ConflictDialog } from "./ConflictDialog";
import { DiagramTab } from "./DiagramTab";
import { EditingContext } from "./editing";
import { EditorHeader } from "./EditorHeader";
import { serverFault } from "./faults";
import { Problems } from "./Problems";
import { texts } from "./texts";
import { useEditorState } from "./useEditorState";
import { useSave } from "./useSave";

const PARAMS = { tab: param.choice(["diagram", "yaml"], "diagram") };
const FAULTY = '.pipeline-editing :is([aria-invalid="true"], .code-editor-invalid .cm-content, .pipeline-error)';

/** Gives a function that moves the focus to the first field with an error, once that is drawn. */
function useFocusOnFault(): () => void {
  const [requests, setRequests] = useState(0);
  useEffect(() => {
    const field = requests > 0 ? document.querySelector<HTMLElement>(FAULTY) : null;
    field?.focus();
    field?.closest(".field")?.scrollIntoView({ block: "nearest" });
  }, [requests]);
  return () => setRequests((count) => count + 1);
}

/** Without `opened`, it makes a new pipeline. */
export function PipelineEditor({ opened }: { opened?: Definition }): ReactNode {
  const t = { ...useTexts(pipelineTexts), ...useTexts(texts) };
  const [{ tab }, setView] = useQueryState(PARAMS);
  const [saved, setSaved] = useState(opened);
  const [name, setName] = useState(saved?.name ?? "");
  const [wasRefused, setRefused] = useState(false);
  const { draft, check, editing, obstacle } = useEditorState(saved, name, wasRefused);
  const focusOnFault = useFocusOnFault();
  const isText = tab === "yaml" || obstacle !== undefined;
  const isChanged = draft.text !== (saved?.text ?? "") || name !== (saved?.name ?? "");

  function reveal(step: string | undefined): void {
    editing.select(step === undefined ? null : { kind: "step", id: step });
    focusOnFault();
  }

  const { save, isSaving, rival, dismissRival } = useSave((error) => {
    check.refuse(error);
    setRefused(true);
    const first = errorDetails(error)
      .map((fault) => serverFault(fault, editing.outline))
      .find(({ field }) => field);
    if (first) reveal(first.step);
  });

  function saveOver(over: Definition | undefined): void {
    dismissRival();
    if (name !== "") return save({ over, name, text: draft.text });
    setRefused(true);
    reveal(undefined);
  }

  useSaveKey(() => isSaving || saveOver(saved));

  function take(version: Definition): void {
    dismissRival();
    setSaved(version);
    setName(version.name);
    draft.change(() => version.text);
  }

  function typeText(text: string): void {
    // A text that has just been corrected must not turn into the diagram under the user's hands.
    setView({ tab: "yaml" }, { replace: true });
    draft.change(() => text, "yaml");
  }

  const nameField = (
    <Field label={t.name} errors={editing.errorsOf("name")}>
      <Input
        value={name}
        onChange={(event) => {
          setName(event.target.value);
          check.forget("name");
        }}
      />
    </Field>
  );
  return (
    <Screen fill className="pipeline-editing">
      <EditorHeader
        saved={saved}
        draft={draft}
        isChanged={isChanged}
        isSaving={isSaving}
        tab={isText ? "yaml" : "diagram"}
        onTab={(tab) => setView({ tab }, { replace: true })}
        onSave={() => saveOver(saved)}
      />
      <EditingContext value={editing}>
        {isText ? (
          <Card fill className="pipeline-text">
            {nameField}
            <CodeEditor label="YAML" language="yaml" value={draft.text} errors={check.faults} onChange={typeText} />
            {obstacle && <Notice>{t[obstacle]}</Notice>}
          </Card>
        ) : (
          <DiagramTab draft={draft} nameField={nameField} />
        )}
        <Problems check={check} isText={isText} isEmpty={draft.text === ""} wasRefused={wasRefused} onReveal={reveal} />
      </EditingContext>
      {rival && (
        <ConflictDialog
          theirs={rival.text}
          yours={draft.text}
          onTakeTheirs={() => take(rival)}
          onOverwrite={() => saveOver(rival)}
          onClose={dismissRival}
        />
      )}
      <LeaveGuard when={isChanged} />
    </Screen>
  );
}

function FreshEditor({ id }: { id: string | undefined }): ReactNode {
  const { data, error, isFetchedAfterMount, refetch } = useDefinition("pipelines", id);
  // A cached version may be old. Once the editor is open, no later reading may close it.
  const [opened, setOpened] = useState<Definition>();
  if (!opened && data && isFetchedAfterMount && !error) setOpened(data);
  if (opened) return <PipelineEditor opened={opened} />;
  return error ? <Failed error={error} onRetry={refetch} /> : <Loading />;
}

export function ExistingPipelineEditor(): ReactNode {
  const { id } = useParams();
  return <FreshEditor key={id} id={id} />;
}
