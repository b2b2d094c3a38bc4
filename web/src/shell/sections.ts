import {
  Boxes,
  GitFork,
  KeyRound,
  type LucideIcon,
  Network,
  Radio,
  SquareFunction,
  SquareTerminal,
  TableProperties,
  Waypoints,
  Workflow,
} from "lucide-react";
import { type ComponentType, lazy } from "react";

import { hasRole, type Identity, type Role } from "../api";

export const GROUPS = ["explore", "build", "operate"] as const;

export interface Section {
  /** Its folder, the start of its addresses, and the key of its title. */
  name:
    | "lineage"
    | "dependencies"
    | "schema"
    | "sql"
    | "transforms"
    | "models"
    | "pipelines"
    | "graphs"
    | "flows"
    | "vault";
  group: (typeof GROUPS)[number];
  /** The least that opens it. */
  role: Role;
  icon: LucideIcon;
  Screen: ComponentType;
}

function section(name: Section["name"], group: Section["group"], role: Role, icon: LucideIcon): Section {
  return { name, group, role, icon, Screen: lazy(() => import(`../screens/${name}/index.tsx`)) };
}

export const SECTIONS: Section[] = [
  section("lineage", "explore", "analyst", Waypoints),
  section("dependencies", "explore", "analyst", GitFork),
  section("sql", "explore", "reader", SquareTerminal),
  section("schema", "explore", "reader", TableProperties),
  section("transforms", "build", "analyst", SquareFunction),
  section("models", "build", "analyst", Boxes),
  section("pipelines", "build", "analyst", Workflow),
  section("graphs", "operate", "admin", Network),
  section("flows", "operate", "admin", Radio),
  section("vault", "operate", "admin", KeyRound),
];

export function sectionsOf(identity: Identity): Section[] {
  return SECTIONS.filter(({ role }) => hasRole(identity, role));
}
