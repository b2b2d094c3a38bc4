import { FileCode, Redo2, Undo2, Workflow } from "lucide-react";
import type { ReactNode } from "react";

import type { Definition } from "../../../api";
import { useTexts } from "../../../i18n";
import { Badge, Button, commonTexts, IconButton, LinkButton, PageHeader, Tabs } from "../../../ui";
import { LIST_ADDRESS, pipelineAddress } from "../addresses";
import { texts as pipelineTexts } from "../texts";
import { texts } from "./texts";
import type { Draft } from "./useDraft";

export type Tab = "diagram" | "yaml";

interface EditorHeaderProps {
  saved: Definition | undefined;
  draft: Draft;
  isChanged: boolean;
  isSaving: boolean;
  tab: Tab;
  onTab: (tab: Tab) => void;
  onSave: () => void;
}

export function EditorHeader({ saved, draft, isChanged, isSaving, tab, onTab, onSave }: EditorHeaderProps): ReactNode {
  const t = { ...useTexts(pipelineTexts), ...useTexts(texts) };
  const common = useTexts(commonTexts);
  const list = { label: t.pipelines, to: LIST_ADDRESS };
  const page = saved && { label: saved.name, to: pipelineAddress(saved.id) };
  const actions = (
    <>
      <Tabs
        segmented
        label={t.view}
        value={tab}
        tabs={[
          { value: "diagram", label: t.diagram, icon: Workflow },
          { value: "yaml", label: "YAML", icon: FileCode },
        ]}
        onChange={onTab}
      />
      <IconButton icon={Undo2} label={t.undo} disabled={!draft.undo} onClick={draft.undo} />
      <IconButton icon={Redo2} label={t.redo} disabled={!draft.redo} onClick={draft.redo} />
      <LinkButton className="pipeline-wide-only" to={(page ?? list).to}>
        {common.cancel}
      </LinkButton>
      <Button variant="primary" busy={isSaving} onClick={onSave}>
        {common.save}
      </Button>
    </>
  );
  return (
    <PageHeader
      title={saved ? t.editing(saved.name) : t.newPipeline}
      crumbs={page ? [list, page] : [list]}
      badges={isChanged && <Badge tone="warning">{t.unsavedBadge}</Badge>}
      actions={actions}
    />
  );
}
