import type { Status } from "../../api";

export interface Diagram {
  nodes: GraphNode[];
  edges: GraphEdge[];
  /** Why it cannot run with its parameters' defaults. */
  problem: string | null;
  last_run: GraphRun | null;
}

export interface GraphNode {
  id: string;
  type: string;
  name: string | null;
  phase: number;
  position: [x: number, y: number] | null;
  line: number;
  attributes: { name: string; value: string }[];
}

export interface GraphEdge {
  id: string;
  from: string;
  from_port: number;
  to: string;
  to_port: number;
  metadata: string | null;
  fields: EdgeField[];
}

export interface EdgeField {
  name: string;
  type: string;
  nullable: boolean;
}

export interface GraphRun {
  ended_at: string;
  phases: PhaseCounts[];
}

export interface PhaseCounts {
  /** Such as `phase 0`. */
  name: string;
  status: Status;
  reason: string | null;
  duration_ms: number;
  rows_read: number;
  rows_written: number;
  rows_rejected: number;
  nodes: NodeCounts[];
}

export interface NodeCounts {
  id: string;
  /** With the rejected ones. */
  rows_read: number | null;
  rows_rejected: number | null;
  rows_written: number | null;
}

/** With one of these, a node's count may not be that of its edge. */
const SKIPS_ROWS = /skip|^(recordCount|numRecords|numSourceRecords)$/i;

export function titleOf({ name, id }: GraphNode): string {
  return name || id;
}

export function roleOf({ type }: GraphNode): "reader" | "writer" | "other" {
  return /READER$|INPUT_TABLE$/i.test(type) ? "reader" : /WRITER$|OUTPUT_TABLE$/i.test(type) ? "writer" : "other";
}

export function phaseNumber({ name }: PhaseCounts): string {
  return name.replace(/^phase /, "");
}

export function phaseCounts({ last_run }: Diagram, phase: number): PhaseCounts | undefined {
  return last_run?.phases.find((own) => phaseNumber(own) === String(phase));
}

export function runStatus({ phases }: GraphRun): Status {
  return phases.find(({ status }) => status !== "success")?.status ?? "success";
}

/** Only text readers and writers have any, since the other nodes are fused into one plan. */
export function nodeCounts(diagram: Diagram, { id, phase }: GraphNode): NodeCounts | undefined {
  return phaseCounts(diagram, phase)?.nodes.find((own) => own.id === id);
}

/** Known only for an edge straight into a writer or out of a reader, whose phase ran to its end. */
export function edgeRows(diagram: Diagram, edge: GraphEdge): number | undefined {
  const [reader, writer] = [edge.from, edge.to].map((id) => {
    const node = diagram.nodes.find((own) => own.id === id);
    if (!node || phaseCounts(diagram, node.phase)?.status !== "success") return undefined;
    return node.attributes.some(({ name }) => SKIPS_ROWS.test(name)) ? undefined : nodeCounts(diagram, node);
  });
  if (writer?.rows_written != null) return writer.rows_written;
  if (reader?.rows_read == null) return undefined;
  const rejected = reader.rows_rejected ?? 0;
  return edge.from_port === 0 ? reader.rows_read - rejected : rejected;
}
