import { Lock } from "lucide-react";
import { type ReactNode, Suspense } from "react";
import { createBrowserRouter, Navigate } from "react-router";

import { hasRole, useIdentity } from "../api";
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

function Guarded({ section: { role, Screen } }: { section: Section }): ReactNode {
  const isAllowed = hasRole(useIdentity(), role);
  return <Suspense fallback={<Loading />}>{isAllowed ? <Screen /> : <Forbidden />}</Suspense>;
}

export const router = createBrowserRouter(
  [
    {
      element: <Gate />,
      errorElement: <Crash />,
      children: [
        { index: true, element: <Home /> },
        ...SECTIONS.map((section) => ({
          path: `${section.name}/*`,
          element: <Guarded key={section.name} section={section} />,
          errorElement: <Crash />,
        })),
        { path: "*", element: <NotFound /> },
      ],
    },
  ],
  { basename: "/data-architect" },
);
