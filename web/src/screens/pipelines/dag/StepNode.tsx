import "./dag.css";

import { Handle, type Node, type NodeProps, Position } from "@xyflow/react";
import { CircleAlert } from "lucide-react";
import type { ReactNode } from "react";

import type { Step } from "../../../api";
import { useFormat, useTexts } from "../../../i18n";
import { classes, commonTexts, STATUS_TONES, StatusIcon } from "../../../ui";
import type { StepOutline } from "../file/outline";
import { texts } from "../texts";
import { KindIcon } from "./KindIcon";

export type StepNodeType = Node<{ step: StepOutline; state?: Step; hasFault?: boolean }, "step">;

export function StepNode({ data: { step, state, hasFault }, isConnectable }: NodeProps<StepNodeType>): ReactNode {
  const t = useTexts(texts);
  const common = useTexts(commonTexts);
  const { duration } = useFormat();
  const tone = hasFault ? "danger" : state && STATUS_TONES[state.status];
  const subject = step.kind !== "compute" && step.subject !== step.name && step.subject;
  const outcome =
    state?.branch != null
      ? t.branch(String(state.branch))
      : state?.started_at && state.duration_ms !== null && duration(state.duration_ms);
  return (
    <div
      className={classes("canvas-node pipeline-step", tone && `pipeline-step-toned tone-${tone}`)}
      title={[step.name, state?.reason ?? step.settings.get("description")].filter(Boolean).join("\n")}
    >
      <Handle type="target" position={Position.Left} isConnectable={isConnectable} />
      <KindIcon kind={step.kind} />
      <div className="pipeline-step-name">{step.name}</div>
      {hasFault && <CircleAlert size={16} className="pipeline-step-fault" role="img" aria-label={t.hasErrors} />}
      {state && <StatusIcon status={state.status} size={16} />}
      <div className="pipeline-step-note truncate">
        {(state ? [common[state.status], outcome] : [step.kind && t[step.kind], subject]).filter(Boolean).join(" · ")}
      </div>
      <Handle type="source" position={Position.Right} isConnectable={isConnectable} />
    </div>
  );
}
