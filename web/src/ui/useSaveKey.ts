import { useEffect, useEffectEvent } from "react";
import { flushSync } from "react-dom";

/** Answers Ctrl+S and Cmd+S in any keyboard layout, unless a dialog is open. */
export function useSaveKey(save: () => void): void {
  const onSave = useEffectEvent(save);
  useEffect(() => {
    function listen(event: KeyboardEvent): void {
      const isS = /^[a-z]$/i.test(event.key) ? event.key.toLowerCase() === "s" : event.code === "KeyS";
      if (!isS || !(event.ctrlKey || event.metaKey) || event.altKey || event.shiftKey) return;
      event.preventDefault();
      if (document.querySelector("dialog[open]")) return;
      const field = document.activeElement;
      if (field instanceof HTMLInputElement) {
        // Some fields take effect only when they are left.
        flushSync(() => field.blur());
        field.focus();
      }
      onSave();
    }
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  }, []);
}
