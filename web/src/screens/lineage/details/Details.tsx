import "./Details.css";

import { Crosshair, FileCode, X } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";

import { hasRole, useIdentity } from "../../../api";
import { useTexts } from "../../../i18n";
import { Button, Checkbox, commonTexts, IconButton, LinkButton, Notice } from "../../../ui";
import { definitionAddress, rootAddress, schemaAddress, sqlAddress } from "../addresses";
import { type Graph, keyOf, tagsOf, titleOf } from "../graph/graph";
import type { Part } from "../graph/part";
import type { Spot } from "../graph/types";
import { KindIcon } from "../kinds";
import { texts } from "../texts";
import { rootedAt, type View } from "../view";
import { ColumnPath } from "./ColumnPath";
import { DatasetFacts } from "./DatasetFacts";

interface DetailsProps {
  screen: "lineage" | "dependencies";
  graph: Graph;
  view: View;
  spot: Spot;
  path: Part;
  onSelect: (spot: Spot | null) => void;
}

function Definition({ file }: { file: string }): ReactNode {
  const identity = useIdentity();
  const address = definitionAddress(file);
  return (
    <p className="lineage-definition small">
      <FileCode size={14} className="muted" />
      {address && hasRole(identity, address.role) ? <Link to={address.to}>{file}</Link> : file}
    </p>
  );
}

export function Details({ screen, graph, view, spot, path, onSelect }: DetailsProps): ReactNode {
  const t = useTexts(texts);
  const common = useTexts(commonTexts);
  const dataset = graph.datasets.get(spot.node);
  if (!dataset) return null;
  const column = dataset.columns.find(({ name }) => name === spot.column);
  const isRoot = view.part?.root && keyOf(view.part.root) === keyOf(spot);
  const links = [
    screen === "lineage"
      ? { label: t.impact, to: rootAddress("dependencies", spot) }
      : { label: t.lineage, to: rootAddress("lineage", spot) },
    { label: t.schema, to: schemaAddress(dataset, spot.column) },
    { label: "SQL", to: sqlAddress(dataset, spot.column) },
  ];
  return (
    <aside className="lineage-details" aria-label={t.details}>
      <header>
        <div className="lineage-details-title">
          <KindIcon of={dataset} />
          <div className="grow">
            <h2>{column?.name ?? titleOf(dataset)}</h2>
            <p className="muted small">
              {column && (
                <button type="button" className="lineage-name" onClick={() => onSelect({ ...spot, column: null })}>
                  {dataset.id}
                </button>
              )}
              {column ? ` · ${column.type.toLowerCase()}` : t[dataset.kind]}
              <span className="lineage-tag">{(column?.tags ?? tagsOf(dataset)).map((tag) => ` #${tag}`)}</span>
            </p>
          </div>
          <IconButton icon={X} label={common.close} size="small" onClick={() => onSelect(null)} />
        </div>
        <div className="row">
          {!isRoot && (
            <Button size="small" variant="primary" icon={Crosshair} onClick={() => view.update(rootedAt(spot))}>
              {t.focus}
            </Button>
          )}
          {links.map(
            ({ label, to }) =>
              to && (
                <LinkButton key={label} size="small" to={to}>
                  {label}
                </LinkButton>
              ),
          )}
        </div>
        {dataset.definitions.map((file) => (
          <Definition key={file} file={file} />
        ))}
      </header>
      <div key={keyOf(spot)} className="lineage-details-body">
        {dataset.problem && <Notice tone="danger">{dataset.problem}</Notice>}
        {column ? (
          <>
            <div className="row">
              <h3 className="grow">{t.path}</h3>
              <Checkbox
                className="small"
                label={t.withSteering}
                checked={view.state.steering}
                onChange={(steering) => view.update({ steering }, { replace: true })}
              />
            </div>
            <ColumnPath graph={graph} path={path} onSelect={onSelect} />
          </>
        ) : (
          <DatasetFacts dataset={dataset} onSelect={onSelect} />
        )}
      </div>
    </aside>
  );
}
