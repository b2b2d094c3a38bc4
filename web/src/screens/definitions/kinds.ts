import type { LucideIcon } from "lucide-react";

import { path, type Summary } from "../../api";

export type EditedKind = "transforms" | "models";

/** What the shared screens say about one kind of definition. */
export interface Wording {
  title: string;
  about: string;
  create: string;
  none: string;
  placeholder: string;
  previewHint: string;
  deleteHint: string;
}

export interface Flavor {
  kind: EditedKind;
  icon: LucideIcon;
  words: Wording;
}

/** Two segments, so that no definition's name can take its place. */
export const NEW_PAGE = "-/new";

/** A name reads better, but the server takes digits for a number, and `runs` for the history of all. */
export function pageOf(kind: EditedKind, { id, name }: Pick<Summary, "id" | "name">): string {
  return path`/${kind}/${/^(\d+|runs)$/.test(name) ? id : name}`;
}

export function lineageOf(table: string): string {
  return path`/lineage?root=${table}`;
}
