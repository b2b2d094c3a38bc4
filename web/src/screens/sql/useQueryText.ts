import { useState } from "react";

import { param, useQueryState } from "../../ui";
import { useOwnStore, useRecent } from "./memory";

const PARAMS = { query: param.text() };

/** The editor's text: that of the address's `query`, or else what the user left there last time. */
export function useQueryText(): [string, (text: string) => void] {
  const [{ query }, update] = useQueryState(PARAMS);
  const draft = useOwnStore("draft");
  const recent = useRecent();
  // The editor has only this line break, and its places must be those of the text.
  const offered = query.replace(/\r\n?/g, "\n");
  const [text, setText] = useState(offered || (draft.get() ?? ""));
  const [seen, setSeen] = useState(offered);
  if (offered !== seen) {
    setSeen(offered);
    if (offered) setText(offered);
  }

  function edit(text: string): void {
    const displaced = offered ? draft.get()?.trim() : undefined;
    if (displaced) recent.add(displaced);
    setText(text);
    draft.set(text || null);
    // Or a reload would undo the edit.
    update({ query: "" }, { replace: true });
  }
  return [text, edit];
}
