import { Handle, type Node, type NodeProps, Position } from "@xyflow/react";
import type { ReactNode } from "react";

import { classes, StatusBadge, StatusIcon } from "../../../ui";
import type { Block, Port, Region } from "./shapes";

export type BlockNode = Node<{ block: Block }, "block">;
export type RegionNode = Node<{ region: Region }, "region">;

function Ports({ ports, type }: { ports: Port[]; type: "source" | "target" }): ReactNode {
  return ports.map(({ id, label, isError }, number) => (
    <Handle
      key={id}
      id={id}
      type={type}
      position={type === "source" ? Position.Right : Position.Left}
      isConnectable={false}
      className={classes("drawing-port", isError && "drawing-port-error")}
      style={{ top: `${((number + 1) / (ports.length + 1)) * 100}%` }}
    >
      {label}
    </Handle>
  ));
}

function BlockView({ data: { block } }: NodeProps<BlockNode>): ReactNode {
  const { title, subtitle, icon: Icon, tone, tag, isFailed, counts, inputs, outputs } = block;
  return (
    <div className={classes("canvas-node drawing-block", isFailed && "drawing-failed")}>
      {tag && <span className="drawing-tag">{tag}</span>}
      <div className="drawing-title" title={title}>
        {isFailed ? <StatusIcon status="failed" size={15} /> : <Icon size={15} className={`tone-${tone}`} />}
        <span className="truncate">{title}</span>
      </div>
      <div className="drawing-subtitle truncate" title={subtitle}>
        {subtitle}
      </div>
      {counts.length > 0 && (
        <div className="drawing-counts truncate" title={counts.map(({ text }) => text).join(", ")}>
          {counts.map(({ text, tone }) => (
            <span key={text} className={tone && `tone-${tone}`}>
              {text}
            </span>
          ))}
        </div>
      )}
      <Ports ports={inputs} type="target" />
      <Ports ports={outputs} type="source" />
    </div>
  );
}

function RegionView({ data: { region } }: NodeProps<RegionNode>): ReactNode {
  return (
    <div className="drawing-region">
      <div className="row">
        {region.title}
        {region.status && <StatusBadge status={region.status} />}
      </div>
    </div>
  );
}

export const NODE_TYPES = { block: BlockView, region: RegionView };
