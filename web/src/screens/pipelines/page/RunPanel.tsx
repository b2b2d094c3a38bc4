import type { UseQueryResult } from "@tanstack/react-query";
import { X } from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent, useRef } from "react";

import { isActive, type Run, type Summary } from "../../../api";
import { useTexts } from "../../../i18n";
import { Async, commonTexts, Drawer, IconButton, useNarrow } from "../../../ui";
import { CancelButton, RetryButton } from "./RunActions";
import { RunDetails } from "./RunDetails";
import { texts } from "./texts";

interface SidePanelProps {
  title: string;
  footer: ReactNode;
  onClose: () => void;
  children: ReactNode;
}

/** Unlike a drawer, it leaves the page beside it in use. */
function SidePanel({ title, footer, onClose, children }: SidePanelProps): ReactNode {
  const common = useTexts(commonTexts);
  const ref = useRef<HTMLElement>(null);
  const onKeyDown = useEffectEvent((event: KeyboardEvent) => {
    const isForAnother = document.querySelector("dialog[open], .popover:popover-open");
    if (event.key === "Escape" && !isForAnother) onClose();
  });
  useEffect(() => {
    const [opener, panel] = [document.activeElement, ref.current];
    const listener = (event: KeyboardEvent): void => onKeyDown(event);
    panel?.focus({ preventScroll: true });
    addEventListener("keydown", listener);
    return () => {
      removeEventListener("keydown", listener);
      if (opener instanceof HTMLElement && document.activeElement === document.body)
        opener.focus({ preventScroll: true });
    };
  }, []);
  return (
    <aside ref={ref} className="pipeline-run-panel" aria-label={title} tabIndex={-1}>
      <header className="row">
        <h2 className="grow">{title}</h2>
        <IconButton icon={X} label={common.close} size="small" onClick={onClose} />
      </header>
      <div className="stack">{children}</div>
      {footer && <footer className="row">{footer}</footer>}
    </aside>
  );
}

interface RunPanelProps {
  pipeline: Summary;
  runId: number;
  run: UseQueryResult<Run>;
  selectedStep: string;
  onOpen: (runId: number) => void;
  onClose: () => void;
}

export function RunPanel({ pipeline, runId, run, selectedStep, onOpen, onClose }: RunPanelProps): ReactNode {
  const t = useTexts(texts);
  const Frame = useNarrow() ? Drawer : SidePanel;
  const status = run.data?.status;
  const retry = { id: pipeline.id, runId, onStarted: (started: Run) => onOpen(started.run_id) };
  const footer = isActive(status) ? (
    <CancelButton runId={runId} />
  ) : (
    status &&
    !pipeline.archived && (
      <>
        {(status === "failed" || status === "cancelled") && <RetryButton {...retry} resume />}
        <RetryButton {...retry} />
      </>
    )
  );
  return (
    <Frame title={t.runTitle(runId)} footer={footer} onClose={onClose}>
      <Async query={run}>{(data) => <RunDetails run={data} selectedStep={selectedStep} onOpen={onOpen} />}</Async>
    </Frame>
  );
}
