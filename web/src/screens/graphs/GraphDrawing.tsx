import {
  ArrowDownWideNarrow,
  Code,
  Cog,
  Database,
  FileInput,
  FileOutput,
  Filter,
  type LucideIcon,
  Merge,
  Sigma,
  Split,
  Trash2,
} from "lucide-react";
import { type ReactNode, useMemo } from "react";

import { useFormat, useTexts } from "../../i18n";
import { Drawing, type Selection } from "./drawing/Drawing";
import type { Block, Count, Port, Wire } from "./drawing/shapes";
import { type Diagram, edgeRows, type GraphNode, nodeCounts, phaseCounts, roleOf, titleOf } from "./model";
import { phaseFrames, placeNodes } from "./place";
import { texts } from "./texts";

/** The first that matches a node's type. */
const ICONS: [RegExp, LucideIcon][] = [
  [/^(DB|DATABASE|POSTGRESQL)/i, Database],
  [/READER$/i, FileInput],
  [/WRITER$/i, FileOutput],
  [/FILTER|DEDUP/i, Filter],
  [/SORT/i, ArrowDownWideNarrow],
  [/JOIN|MERGE|CONCAT|GATHER/i, Merge],
  [/AGGREGATE/i, Sigma],
  [/COPY/i, Split],
  [/TRASH/i, Trash2],
  [/MAP|REFORMAT|SQL/i, Code],
];
const TONES = { reader: "success", writer: "info", other: "accent" } as const;

function isErrorPort(node: GraphNode | undefined, port: number): boolean {
  return port === 1 && /^(FLAT_FILE|DATA|CSV)_READER$/i.test(node?.type ?? "");
}

function portsOf(numbers: number[], sender?: GraphNode): Port[] {
  return [...new Set(numbers)]
    .sort((one, other) => one - other)
    .map((port) => ({ id: String(port), label: String(port), isError: isErrorPort(sender, port) }));
}

interface GraphDrawingProps {
  diagram: Diagram;
  selected: Selection;
  onSelect: (selection: Selection) => void;
}

export function GraphDrawing({ diagram, selected, onSelect }: GraphDrawingProps): ReactNode {
  const t = useTexts(texts);
  const format = useFormat();
  const placed = useMemo(() => placeNodes(diagram), [diagram]);
  const frames = phaseFrames(placed);

  function countsOf(node: GraphNode): Count[] {
    const { rows_read: read, rows_written: written, rows_rejected: rejected } = nodeCounts(diagram, node) ?? {};
    return [
      ...(read == null ? [] : [{ text: t.countRead(format.number(read)) }]),
      ...(written == null ? [] : [{ text: t.countWritten(format.number(written)) }]),
      ...(rejected ? [{ text: t.countRejected(format.number(rejected)), tone: "danger" as const }] : []),
    ];
  }

  const blocks = placed.map((node): Block => ({
    id: node.id,
    position: node.at,
    title: titleOf(node),
    subtitle: node.type,
    icon: ICONS.find(([pattern]) => pattern.test(node.type))?.[1] ?? Cog,
    tone: TONES[roleOf(node)],
    tag: frames.length === 0 ? t.phaseNumber(String(node.phase)) : undefined,
    counts: countsOf(node),
    inputs: portsOf(diagram.edges.filter(({ to }) => to === node.id).map((edge) => edge.to_port)),
    outputs: portsOf(
      diagram.edges.filter(({ from }) => from === node.id).map((edge) => edge.from_port),
      node,
    ),
  }));
  const wires = diagram.edges.map((edge): Wire => {
    const rows = edgeRows(diagram, edge);
    return {
      id: edge.id,
      from: edge.from,
      fromPort: String(edge.from_port),
      to: edge.to,
      toPort: String(edge.to_port),
      name: `${edge.from}:${edge.from_port} → ${edge.to}:${edge.to_port}`,
      label: rows === undefined ? undefined : format.number(rows),
      isError: isErrorPort(
        placed.find(({ id }) => id === edge.from),
        edge.from_port,
      ),
    };
  });
  const regions = frames.map(({ phase, bounds }) => ({
    title: t.phaseNumber(String(phase)),
    status: phaseCounts(diagram, phase)?.status,
    bounds,
  }));
  return (
    <Drawing
      label={t.diagram}
      blocks={blocks}
      wires={wires}
      regions={regions}
      selected={selected}
      onSelect={onSelect}
      hasWireDetails
    />
  );
}
