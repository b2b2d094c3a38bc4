import "./Console.css";

import { Play, Square, SquareFunction } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";
import { useNavigate } from "react-router";

import { errorDetails, hasRole, useIdentity } from "../../api";
import { useTexts } from "../../i18n";
import { Button, Card, commonTexts, PageHeader, Screen, toast } from "../../ui";
import { CodeEditor, type CodeEditorHandle } from "../../ui/editor";
import { NEW_PAGE } from "../definitions/kinds";
import { useRecent } from "./memory";
import { Output, type OutputTab } from "./Output";
import { useCompletion, useSchema } from "./schema";
import { splitScript } from "./statements";
import { TableBrowser } from "./TableBrowser";
import { texts } from "./texts";
import { useExecution } from "./useExecution";
import { useQueryText } from "./useQueryText";

/** What the server calls the text of a request, as against a file that it reads. */
const OWN_FILE = "sql";

export function Console(): ReactNode {
  const t = useTexts(texts);
  const common = useTexts(commonTexts);
  const navigate = useNavigate();
  const mayWrite = hasRole(useIdentity(), "analyst");
  const editor = useRef<CodeEditorHandle>(null);
  const [text, setText] = useQueryText();
  const [ranText, setRanText] = useState("");
  const [tab, setTab] = useState<OutputTab>("result");
  const [connection, setConnection] = useState("");
  const tables = useCompletion(useSchema().data, useSchema(connection).data);
  const execution = useExecution();
  const recent = useRecent();
  const errors = errorDetails(text === ranText && execution.outcomes.at(-1)?.error).filter(
    ({ file }) => file === OWN_FILE,
  );

  function chosenRange(): [from: number, to: number] {
    const selection = editor.current?.selection();
    return selection && selection.from < selection.to ? [selection.from, selection.to] : [0, text.length];
  }

  function run(): void {
    if (execution.isRunning) return;
    const range = chosenRange();
    const statements = splitScript(text, ...range);
    if (statements.length === 0) return toast.info(t.nothingToRun);
    recent.add(text.slice(...range).trim());
    setRanText(text);
    setTab("result");
    execution.run(statements);
  }

  function saveAsTransform(): void {
    const query = text
      .slice(...chosenRange())
      .trim()
      .replace(/;$/, "");
    void navigate(`/transforms/${NEW_PAGE}?${new URLSearchParams({ query })}`);
  }

  function pick(text: string): void {
    setText(text);
    editor.current?.focus();
  }

  const bar = (
    <>
      <Button variant="primary" icon={Play} busy={execution.isRunning} onClick={run}>
        {t.run}
      </Button>
      {execution.isRunning && (
        <Button icon={Square} onClick={execution.cancel}>
          {common.cancel}
        </Button>
      )}
      <span className="sql-keys muted small">
        <kbd>Ctrl</kbd> + <kbd>Enter</kbd> {t.runHint}
      </span>
    </>
  );
  return (
    <Screen fill>
      <PageHeader
        title={t.title}
        actions={
          mayWrite && (
            <Button icon={SquareFunction} disabled={text.trim() === ""} onClick={saveAsTransform}>
              {t.asTransform}
            </Button>
          )
        }
      />
      <div className="sql-console">
        <div className="sql-main">
          <Card actions={bar} flush className="sql-editor">
            <CodeEditor
              ref={editor}
              label={t.query}
              language="sql"
              value={text}
              onChange={setText}
              onRun={run}
              tables={tables}
              errors={errors}
              placeholder={t.placeholder}
            />
          </Card>
          <Output tab={tab} onTab={setTab} execution={execution} recent={recent} onPick={pick} />
        </div>
        <TableBrowser
          connection={connection}
          onConnection={setConnection}
          onInsert={(name) => editor.current?.insert(name)}
        />
      </div>
    </Screen>
  );
}
