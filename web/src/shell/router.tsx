import { Lock } from "lucide-react";
import { type ComponentType, type ReactNode, Suspense } from "react";
import { createBrowserRouter, Navigate, type RouteObject } from "react-router";

import { hasRole, type Role, useIdentity } from "../api";
import { useTexts } from "../i18n";
import { Empty, Loading, NotFound, useTitle } from "../ui";
import { Crash } from "./Crash";
import { Gate } from "./Gate";
import { type Section, SECTIONS, sectionsOf } from "./sections";
import { texts } from "./texts";

function Home(): ReactNode {
  return <Navigate to={`/${sectionsOf(useIdentity())[0]?.name}`} replace />;
}

function Forbidden(): ReactNode {
  const t = useTexts(texts);
  useTitle(t.forbidden);
  return <Empty icon={Lock} title={t.forbidden} hint={t.forbiddenHint} />;
}

function Guarded({ role, Screen }: { role: Role; Screen: ComponentType }): ReactNode {
  const isAllowed = hasRole(useIdentity(), role);
  return <Suspense fallback={<Loading />}>{isAllowed ? <Screen /> : <Forbidden />}</Suspense>;
}

/** The router loads the code, since React would hold a screen back for 300 ms once it has shown a fallback. */
function routeOf({ name, role, load, prefetch }: Section): RouteObject {
  return {
    path: `${name}/*`,
    async lazy() {
      prefetch?.();
      return { element: <Guarded key={name} role={role} Screen={(await load()).default} /> };
    },
    hydrateFallbackElement: <Loading />,
    errorElement: <Crash />,
  };
}

export const router = createBrowserRouter(
  [
    {
      element: <Gate />,
      errorElement: <Crash />,
      children: [{ index: true, element: <Home /> }, ...SECTIONS.map(routeOf), { path: "*", element: <NotFound /> }],
    },
  ],
  { basename: "/data-architect" },
);
