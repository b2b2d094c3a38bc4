import "./Workbench.css";

import { type ComponentType, type ReactNode, useRef } from "react";

import type { ErrorDetail } from "../../api";
import { useTexts } from "../../i18n";
import { Card } from "../../ui";
import { CodeEditor, type CodeEditorHandle } from "../../ui/editor";
import { useCompletion, useSchema } from "../sql/schema";
import type { Flavor } from "./kinds";
import { Preview, usePreview } from "./Preview";
import { CheckBadge, Problems } from "./Problems";
import { texts } from "./texts";
import type { Check, Unsaved } from "./useCheck";

export interface SettingsFormProps {
  text: string;
  onChange: (text: string) => void;
  /** Those of the result, as far as they are known. */
  columns: readonly string[];
}

interface WorkbenchProps {
  flavor: Flavor;
  /** From the project's folder. */
  file: string;
  table?: string | null;
  unsaved: Unsaved;
  check: Check;
  onChange: (text: string) => void;
  SettingsForm: ComponentType<SettingsFormProps>;
  /** Above the settings. */
  children?: ReactNode;
}

/** The file's text, what is wrong with it, its first rows, and a form that edits the same text. */
export function Workbench({
  flavor: { kind, words },
  file,
  table,
  unsaved,
  check,
  onChange,
  SettingsForm,
  children,
}: WorkbenchProps): ReactNode {
  const t = useTexts(texts);
  const editor = useRef<CodeEditorHandle>(null);
  const schema = useSchema().data;
  const tables = useCompletion(schema);
  const preview = usePreview(kind, unsaved);
  const columns = preview.result?.columns ?? schema?.tables.find(({ label }) => label === table)?.columns ?? [];
  const isHere = (error: ErrorDetail): boolean => error.file === file;
  return (
    <div className="definition-workbench">
      <div className="definition-main">
        <Card title={file} actions={<CheckBadge check={check} />} flush fill className="definition-file">
          <CodeEditor
            ref={editor}
            label={t.fileText}
            language={kind === "transforms" ? "sql" : "yaml"}
            value={unsaved.text}
            onChange={onChange}
            onRun={preview.start}
            tables={tables}
            errors={check.errors.filter(isHere)}
            placeholder={words.placeholder}
          />
          <Problems check={check} isHere={isHere} onReveal={(error) => editor.current?.reveal(error)} />
        </Card>
        <Preview preview={preview} hint={words.previewHint} />
      </div>
      <Card title={t.settings} className="definition-settings">
        {children}
        <SettingsForm text={unsaved.text} onChange={onChange} columns={columns.map(({ name }) => name)} />
      </Card>
    </div>
  );
}
