import { useState } from "react";

/** A file as the server has it. */
export interface Version {
  text: string;
  revision?: number;
}

export interface FileDraft {
  /** With the editor's line breaks. */
  text: string;
  /** With those of the file. */
  fileText: string;
  /** The version on which the edits were made. */
  base: Version;
  isDirty: boolean;
  setText: (text: string) => void;
  /** After a save: drops the edits that it took, and keeps any that were typed meanwhile. */
  rebase: (saved: Version) => void;
  discard: () => void;
}

function editorText({ text }: Version): string {
  return text.replace(/\r\n?/g, "\n");
}

/** Follows the server's version until the user edits it, and from then on holds the user's text. */
export function useDraft(current: Version): FileDraft {
  const [edit, setEdit] = useState<{ text: string; base: Version } | null>(null);
  const base = edit?.base ?? current;
  const text = edit?.text ?? editorText(current);
  return {
    text,
    fileText: base.text.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text,
    base,
    isDirty: edit !== null,
    setText: (text) => setEdit(text === editorText(base) ? null : { text, base }),
    rebase: (saved) => setEdit((edit) => (edit && edit.text !== editorText(saved) ? { ...edit, base: saved } : null)),
    discard: () => setEdit(null),
  };
}
