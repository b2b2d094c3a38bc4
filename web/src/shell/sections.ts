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
import type { ComponentType } from "react";

import { hasRole, type Identity, type Role } from "../api";
import { prefetchGraph } from "../screens/lineage/graph/queries";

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
  load: () => Promise<{ default: ComponentType }>;
  /** Starts a slow reading while the code is still on its way. */
  prefetch?: () => void;
}

function section(name: Section["name"], group: Section["group"], role: Role, icon: LucideIcon): Section {
  return { name, group, role, icon, load: () => import(`../screens/${name}/index.tsx`) };
}

export const SECTIONS: Section[] = [
  { ...section("lineage", "explore", "analyst", Waypoints), prefetch: prefetchGraph },
  { ...section("dependencies", "explore", "analyst", GitFork), prefetch: prefetchGraph },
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
