import { MousePointerClick } from "lucide-react";
import type { ReactNode } from "react";

import { useFormat, useTexts } from "../../i18n";
import { Badge, Card, type Column, Empty, Facts, Table } from "../../ui";
import { Code } from "./drawing/Code";
import type { Selection } from "./drawing/Drawing";
import { type Diagram, type EdgeField, edgeRows, type GraphEdge, type GraphNode, nodeCounts, titleOf } from "./model";
import { texts } from "./texts";

function NodeDetails({ diagram, node }: { diagram: Diagram; node: GraphNode }): ReactNode {
  const t = useTexts(texts);
  const format = useFormat();
  const counts = nodeCounts(diagram, node);
  const measured = [
    [t.read, counts?.rows_read],
    [t.rejected, counts?.rows_rejected],
    [t.written, counts?.rows_written],
  ] as const;
  const isScript = ({ value }: { value: string }): boolean => value.trim().includes("\n");
  const facts = [
    ...measured.flatMap(([name, rows]): [string, ReactNode][] => (rows == null ? [] : [[name, format.number(rows)]])),
    ...node.attributes
      .filter((attribute) => !isScript(attribute))
      .map(({ name, value }): [string, ReactNode] => [name, <code>{value}</code>]),
  ];
  return (
    <Card title={titleOf(node)} actions={<Badge>{node.type}</Badge>}>
      <p className="muted small">
        {t.nodePlace(node.id, String(node.phase), String(node.line))} {diagram.last_run && !counts && t.noCounts}
      </p>
      {facts.length > 0 && <Facts items={facts} />}
      {node.attributes.filter(isScript).map(({ name, value }) => (
        <div key={name}>
          <p className="muted">{name}</p>
          <Code text={value} />
        </div>
      ))}
    </Card>
  );
}

function EdgeDetails({ diagram, edge }: { diagram: Diagram; edge: GraphEdge }): ReactNode {
  const t = useTexts(texts);
  const rows = edgeRows(diagram, edge);
  const columns: Column<EdgeField>[] = [
    { header: t.field, cell: ({ name }) => name },
    { header: t.type, cell: ({ type }) => <code>{type}</code> },
    { header: t.nullable, cell: ({ nullable }) => (nullable ? t.yes : t.no) },
  ];
  const badges = (
    <>
      {edge.metadata !== null && <Badge tone="accent">{t.metadata(edge.metadata)}</Badge>}
      {rows !== undefined && <Badge>{t.rows(rows)}</Badge>}
    </>
  );
  return (
    <Card flush title={`${edge.from}:${edge.from_port} → ${edge.to}:${edge.to_port}`} actions={badges}>
      {edge.fields.length === 0 ? (
        <Empty title={t.noMetadata} />
      ) : (
        <Table label={t.fields} columns={columns} rows={edge.fields} rowKey={({ name }) => name} />
      )}
    </Card>
  );
}

export function Details({ diagram, selected }: { diagram: Diagram; selected: Selection }): ReactNode {
  const t = useTexts(texts);
  const node = diagram.nodes.find(({ id }) => id === selected.block);
  const edge = diagram.edges.find(({ id }) => id === selected.wire);
  if (node) return <NodeDetails key={node.id} diagram={diagram} node={node} />;
  if (edge) return <EdgeDetails key={edge.id} diagram={diagram} edge={edge} />;
  return (
    <Card flush>
      <Empty icon={MousePointerClick} title={t.choose} hint={t.chooseHint} />
    </Card>
  );
}
