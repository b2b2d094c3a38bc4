import { useState } from "react";

const MOST_UNDOS = 200;

interface History {
  past: string[];
  text: string;
  future: string[];
  /** The field whose typing made the last change. */
  typedIn?: string;
}

export interface Draft {
  text: string;
  /**
   * Consecutive changes that are typed in one field make one step of undo. Each starts from the text before the first,
   * so a setting that is emptied on the way keeps its place and its comment.
   */
  change: (rewrite: (text: string) => string, typedIn?: string) => void;
  /** Each is missing while there is nowhere to go. */
  undo: (() => void) | undefined;
  redo: (() => void) | undefined;
}

/** The text that is being edited, with its earlier states. */
export function useDraft(initial: string): Draft {
  const [{ past, text, future }, setHistory] = useState<History>({ past: [], text: initial, future: [] });
  const [earlier, later] = [past.at(-1), future.at(-1)];

  function change(rewrite: (text: string) => string, typedIn?: string): void {
    setHistory((history) => {
      const goesOn = typedIn !== undefined && typedIn === history.typedIn;
      const past = goesOn ? history.past : [...history.past, history.text].slice(-MOST_UNDOS);
      const text = rewrite(past.at(-1) ?? history.text);
      return text === history.text ? history : { past, text, future: [], typedIn };
    });
  }

  return {
    text,
    change,
    undo:
      earlier === undefined
        ? undefined
        : () => setHistory({ past: past.slice(0, -1), text: earlier, future: [...future, text] }),
    redo:
      later === undefined
        ? undefined
        : () => setHistory({ past: [...past, text], text: later, future: future.slice(0, -1) }),
  };
}
