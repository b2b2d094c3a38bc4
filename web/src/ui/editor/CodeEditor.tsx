import "./CodeEditor.css";

import { setDiagnostics } from "@codemirror/lint";
import { Annotation, Compartment, EditorState } from "@codemirror/state";
import { EditorView, keymap, placeholder as placeholderText } from "@codemirror/view";
import { type ReactNode, type Ref, useEffectEvent, useImperativeHandle, useLayoutEffect, useRef } from "react";

import type { ErrorDetail } from "../../api";
import { useTheme } from "../../browser/theme";
import { classes } from "../classes";
import { useFieldControl } from "../Field";
import { diagnosticsOf } from "./diagnostics";
import { type CodeLanguage, languageSupport, type SqlTables } from "./languages";
import { setup } from "./setup";

export interface CodeEditorHandle {
  focus: () => void;
  /** In place of the selection. */
  insert: (text: string) => void;
  selection: () => { from: number; to: number };
  /** Puts the cursor at the error's place. */
  reveal: (error: ErrorDetail) => void;
}

interface CodeEditorProps {
  label: string;
  language: CodeLanguage;
  value: string;
  /** Without it, the text cannot be changed. */
  onChange?: (value: string) => void;
  /** At Ctrl+Enter or Cmd+Enter. */
  onRun?: () => void;
  /** For completion. Keep it the same object between renders. */
  tables?: SqlTables;
  errors?: readonly ErrorDetail[];
  placeholder?: string;
  /** Without it, the editor takes the height that its flex parent has left. */
  height?: number | string;
  ref?: Ref<CodeEditorHandle>;
}

const syntax = new Compartment();
const settings = new Compartment();
const fromProps = Annotation.define<true>();

export function CodeEditor({
  label,
  language,
  value,
  onChange,
  onRun,
  tables,
  errors = [],
  placeholder,
  height,
  ref,
}: CodeEditorProps): ReactNode {
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<EditorView>(null);
  const isDark = useTheme() === "dark";
  const isReadOnly = !onChange;
  const { "aria-describedby": notesId, "aria-invalid": isInvalid } = useFieldControl();

  const initialText = useEffectEvent(() => value);
  const changed = useEffectEvent((text: string) => onChange?.(text));
  const run = useEffectEvent(() => {
    onRun?.();
    return onRun !== undefined;
  });

  useLayoutEffect(() => {
    const view = new EditorView({
      parent: host.current ?? undefined,
      doc: initialText(),
      extensions: [
        keymap.of(["Ctrl-Enter", "Meta-Enter"].map((key) => ({ key, run: () => run() }))),
        setup,
        syntax.of([]),
        settings.of([]),
        EditorView.updateListener.of(({ docChanged, transactions, state }) => {
          if (docChanged && !transactions.some((own) => own.annotation(fromProps))) changed(state.doc.toString());
        }),
      ],
    });
    editor.current = view;
    return () => view.destroy();
  }, []);

  useLayoutEffect(() => {
    editor.current?.dispatch({ effects: syntax.reconfigure(languageSupport(language, tables)) });
  }, [language, tables]);

  useLayoutEffect(() => {
    editor.current?.dispatch({
      effects: settings.reconfigure([
        EditorView.darkTheme.of(isDark),
        EditorState.readOnly.of(isReadOnly),
        EditorView.contentAttributes.of({ "aria-label": label, ...(notesId && { "aria-describedby": notesId }) }),
        placeholder ? placeholderText(placeholder) : [],
      ]),
    });
  }, [isDark, isReadOnly, label, notesId, placeholder]);

  useLayoutEffect(() => {
    const view = editor.current;
    if (!view || view.state.doc.eq(view.state.toText(value))) return;
    view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: value }, annotations: fromProps.of(true) });
  }, [value]);

  // By content: marks move with the text as it is edited, and equal errors must not put them back.
  const errorsJson = JSON.stringify(errors);
  useLayoutEffect(() => {
    const view = editor.current;
    view?.dispatch(setDiagnostics(view.state, diagnosticsOf(JSON.parse(errorsJson) as ErrorDetail[], view.state)));
  }, [errorsJson]);

  useImperativeHandle(
    ref,
    () => ({
      focus: () => editor.current?.focus(),
      insert(text) {
        editor.current?.dispatch(editor.current.state.replaceSelection(text));
        editor.current?.focus();
      },
      selection: () => editor.current?.state.selection.main ?? { from: 0, to: 0 },
      reveal(error) {
        const view = editor.current;
        const place = view && diagnosticsOf([error], view.state)[0];
        if (place) view.dispatch({ selection: { anchor: place.from }, scrollIntoView: true });
        view?.focus();
      },
    }),
    [],
  );

  return (
    <div
      ref={host}
      className={classes("code-editor", height === undefined && "code-editor-fill", isInvalid && "code-editor-invalid")}
      style={{ height }}
    />
  );
}
