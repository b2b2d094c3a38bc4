import type { Diagnostic } from "@codemirror/lint";
import type { EditorState } from "@codemirror/state";

import type { ErrorDetail } from "../../api";

/** Marks the word at each error's place. Errors without a place are left out. */
export function diagnosticsOf(errors: readonly ErrorDetail[], state: EditorState): Diagnostic[] {
  return errors.flatMap(({ line: number, column, message, hint }): Diagnostic[] => {
    if (number == null || number < 1) return [];
    const line = state.doc.line(Math.min(number, state.doc.lines));
    // The server counts characters, and the editor UTF-16 units.
    const from = line.from + [...line.text].slice(0, Math.max(0, (column ?? 1) - 1)).join("").length;
    const to = state.wordAt(from)?.to ?? from;
    return [
      {
        from,
        to: Math.min(Math.max(to, from + 1), line.to),
        severity: "error",
        message: hint ? `${message}\n${hint}` : message,
      },
    ];
  });
}
