import { Focus, Plus, Trash2, Waypoints, X } from "lucide-react";
import type { ReactNode } from "react";

import { useFormat, useTexts } from "../../i18n";
import { Button, Card, commonTexts, Facts, IconButton, LinkButton, Notice } from "../../ui";
import { CopyLink } from "./CopyLink";
import type { Place, Relationship, Schema, Side } from "./model";
import { keyMarks, placeOf, relationshipText, sideText, touches } from "./model";
import { OriginLabel } from "./RelationshipEdge";
import { Mark } from "./TableNode";
import { texts } from "./texts";

interface DetailsProps {
  schema: Schema;
  place: Place;
  /** Whether the user may change relationships, and see the lineage. */
  isAnalyst: boolean;
  onSelect: (place?: Place) => void;
  onFocus: () => void;
  onAdd: () => void;
  onRemove: (relationship: Relationship) => void;
}

export function Details({ schema, place, isAnalyst, onSelect, onFocus, onAdd, onRemove }: DetailsProps): ReactNode {
  const t = useTexts(texts);
  const common = useTexts(commonTexts);
  const format = useFormat();
  const { table, field } = place;
  const relationships = schema.relationships.filter((relationship) => touches(relationship, place));
  const marks = keyMarks(table, schema.relationships);
  const lineage = new URLSearchParams({ root: table.label, ...(field && { column: field.name }) });

  const facts: [string, ReactNode][] = field
    ? [[t.type, field.type]]
    : [
        [t.kind, t[table.kind]],
        [t.schema, table.schema],
      ];
  if (!field && table.rows !== null) facts.push([t.rows, format.number(table.rows)]);

  const end = (side: Side): ReactNode => (
    <button type="button" className="schema-end" onClick={() => onSelect(placeOf(schema, side.table, side.columns[0]))}>
      {sideText(side)}
    </button>
  );

  return (
    <Card
      className="schema-details"
      title={field ? `${table.label}.${field.name}` : table.label}
      actions={<IconButton icon={X} label={common.close} size="small" onClick={() => onSelect()} />}
    >
      {table.problem && <Notice tone="warning">{table.problem}</Notice>}
      <Facts items={facts} />
      <div className="row">
        <Button size="small" icon={Focus} onClick={onFocus}>
          {t.focus}
        </Button>
        <CopyLink place={place} />
        {isAnalyst && (
          <LinkButton size="small" icon={Waypoints} to={`/lineage?${lineage}`}>
            {t.lineage}
          </LinkButton>
        )}
      </div>

      <div>
        <div className="row">
          <h3 className="grow">{t.relationships}</h3>
          {isAnalyst && <IconButton icon={Plus} label={t.addFromHere} size="small" onClick={onAdd} />}
        </div>
        {relationships.length === 0 && <p className="muted small">{t.noRelationships}</p>}
        <ul className="schema-list" aria-label={t.relationships}>
          {relationships.map((relationship, number) => (
            <li key={number} className="schema-relationship">
              <div className="grow">
                <p>
                  {end(relationship.from)} → {end(relationship.to)}
                </p>
                <OriginLabel origin={relationship.origin} />
                {isAnalyst && relationship.origin !== "declared" && (
                  <p className="muted">{relationship.origin === "check" ? t.keptByCheck : t.keptByDatabase}</p>
                )}
              </div>
              {isAnalyst && relationship.origin === "declared" && (
                <IconButton
                  icon={Trash2}
                  size="small"
                  label={`${t.remove} ${relationshipText(relationship)}`}
                  onClick={() => onRemove(relationship)}
                />
              )}
            </li>
          ))}
        </ul>
      </div>

      <div>
        <h3>{t.fields}</h3>
        <ul className="schema-list" aria-label={t.fields}>
          {table.columns.map((own, row) => (
            <li key={own.id}>
              <button
                type="button"
                className="schema-field"
                aria-current={own.id === field?.id || undefined}
                onClick={() => onSelect({ table, field: own.id === field?.id ? undefined : own })}
              >
                <Mark mark={marks[row]} />
                <span className="grow truncate">{own.name}</span>
                <span className="schema-type truncate">{own.type}</span>
              </button>
            </li>
          ))}
        </ul>
      </div>
    </Card>
  );
}
