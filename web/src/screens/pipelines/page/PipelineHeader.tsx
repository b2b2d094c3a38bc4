import { CalendarClock, FileCode, Pencil, Play, SlidersHorizontal, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link, useNavigate } from "react-router";

import type { Definition } from "../../../api";
import { useFormat, useTexts } from "../../../i18n";
import { Badge, Button, commonTexts, LinkButton, Menu, PageHeader } from "../../../ui";
import { editorAddress, LIST_ADDRESS } from "../addresses";
import { DeleteDialog } from "../DeleteDialog";
import { texts as pipelineTexts } from "../texts";
import { useLauncher } from "../useLauncher";
import { CancelButton } from "./RunActions";
import { texts } from "./texts";

interface PipelineHeaderProps {
  pipeline: Definition;
  /** The latest of the runs that have not ended. */
  activeRunId: number | undefined;
  onStarted: () => void;
}

export function PipelineHeader({ pipeline, activeRunId, onStarted }: PipelineHeaderProps): ReactNode {
  const t = { ...useTexts(pipelineTexts), ...useTexts(texts) };
  const common = useTexts(commonTexts);
  const { dateTime } = useFormat();
  const navigate = useNavigate();
  const { launch, busyId, dialog } = useLauncher(onStarted);
  const [isDeleting, setDeleting] = useState(false);
  const {
    id,
    schedule,
    timezone,
    archived,
    next_ticks: [tick],
  } = pipeline;
  const isRunning = activeRunId !== undefined;

  const timing = pipeline.schedule_error
    ? t.badSchedule
    : [schedule ?? t.noSchedule, timezone, tick && t.nextTick(dateTime(tick))].filter(Boolean).join(" · ");
  const description = (
    <span className="pipeline-summary">
      {pipeline.description && <span>{pipeline.description}</span>}
      <Link to={editorAddress(id)}>
        <CalendarClock size={14} />
        {timing}
      </Link>
    </span>
  );
  const actions = (
    <>
      {isRunning && <CancelButton key={activeRunId} runId={activeRunId} />}
      <Button
        variant="primary"
        icon={Play}
        disabled={isRunning}
        title={isRunning ? t.alreadyRunning : undefined}
        busy={busyId !== undefined}
        onClick={() => launch({ id })}
      >
        {t.run}
      </Button>
      <LinkButton to={editorAddress(id)} icon={Pencil}>
        {t.edit}
      </LinkButton>
      <Menu
        items={[
          {
            label: t.runWithOptions,
            icon: SlidersHorizontal,
            disabled: isRunning,
            onSelect: () => launch({ id, withOptions: true }),
          },
          { label: t.editYaml, icon: FileCode, onSelect: () => navigate(editorAddress(id, "yaml")) },
          { label: common.delete, icon: Trash2, danger: true, onSelect: () => setDeleting(true) },
        ]}
      />
    </>
  );
  return (
    <>
      <PageHeader
        title={pipeline.name}
        crumbs={[{ label: t.pipelines, to: LIST_ADDRESS }]}
        badges={archived && <Badge>{t.deleted}</Badge>}
        description={archived ? t.deletedHint : description}
        actions={!archived && actions}
      />
      {dialog}
      {isDeleting && (
        <DeleteDialog pipeline={pipeline} onDeleted={() => navigate(LIST_ADDRESS)} onClose={() => setDeleting(false)} />
      )}
    </>
  );
}
