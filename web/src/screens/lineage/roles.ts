import { defineTexts, useTexts } from "../../i18n";
import type { Edge } from "./graph/types";

/** By the subtypes of edges. */
const texts = defineTexts({
  IDENTITY: { en: "copy", ru: "копия" },
  TRANSFORMATION: { en: "transformation", ru: "преобразование" },
  AGGREGATION: { en: "aggregation", ru: "агрегация" },
  CONDITIONAL: { en: "condition", ru: "условие" },
  WINDOW: { en: "window", ru: "окно" },
  JOIN: { en: "join", ru: "соединение" },
  FILTER: { en: "filter", ru: "фильтр" },
  GROUP_BY: { en: "group by", ru: "группировка" },
  SORT: { en: "sort", ru: "сортировка" },
  ROWS: { en: "rows", ru: "строки" },
  UNKNOWN: { en: "columns unknown", ru: "столбцы неизвестны" },
  CHECK: { en: "check", ru: "проверка" },
  EXPOSURE: { en: "exposure", ru: "потребитель" },
  masked: { en: "masked", ru: "с маскированием" },
});

/** Spells what some edges do, such as "copy, aggregation (masked)". */
export function useRoles(): (edges: Edge[]) => string {
  const t: Record<string, string> = useTexts(texts);
  const spell = ({ subtype, masking }: Edge): string =>
    `${t[subtype ?? "ROWS"] ?? subtype}${masking ? ` (${t.masked})` : ""}`;
  return (edges) => [...new Set(edges.map(spell))].join(", ");
}
