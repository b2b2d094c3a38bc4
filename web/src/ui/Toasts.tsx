import "./Toasts.css";

import { X } from "lucide-react";
import { type ReactNode, useEffect, useRef, useSyncExternalStore } from "react";

import { isAbort } from "../api";
import { useTexts } from "../i18n";
import { IconButton } from "./Button";
import { ErrorText, Notice } from "./Notice";
import { texts } from "./texts";

interface Toast {
  id: number;
  tone: "success" | "info" | "danger";
  content: ReactNode;
}

const MOST_SHOWN = 4;
const listeners = new Set<() => void>();
let shown: Toast[] = [];
let lastId = 0;

function publish(toasts: Toast[]): void {
  shown = toasts;
  listeners.forEach((listener) => listener());
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

function dismiss(id: number): void {
  publish(shown.filter((toast) => toast.id !== id));
}

function show(tone: Toast["tone"], content: ReactNode): void {
  const id = ++lastId;
  publish([...shown, { id, tone, content }].slice(-MOST_SHOWN));
  setTimeout(() => dismiss(id), tone === "danger" ? 12_000 : 4000);
}

export const toast = {
  success: (text: string): void => show("success", text),
  info: (text: string): void => show("info", text),
  error(error: unknown): void {
    if (!isAbort(error)) show("danger", <ErrorText error={error} />);
  },
};

export function Toasts(): ReactNode {
  const t = useTexts(texts);
  const toasts = useSyncExternalStore(subscribe, () => shown);
  const ref = useRef<HTMLDivElement>(null);
  // Showing it anew lifts it above any dialog that has opened since.
  useEffect(() => {
    ref.current?.togglePopover(false);
    ref.current?.togglePopover(toasts.length > 0);
  }, [toasts]);
  return (
    <div ref={ref} className="toasts" popover="manual">
      {toasts.map(({ id, tone, content }) => (
        <Notice
          key={id}
          tone={tone}
          action={<IconButton icon={X} label={t.close} size="small" onClick={() => dismiss(id)} />}
        >
          {content}
        </Notice>
      ))}
    </div>
  );
}
