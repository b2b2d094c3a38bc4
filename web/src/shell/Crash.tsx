import { TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { useRouteError } from "react-router";

import { useTexts } from "../i18n";
import { Button, Empty } from "../ui";
import { texts } from "./texts";

/** Stands in for a screen that threw, or whose code is gone since the server was upgraded. */
export function Crash(): ReactNode {
  const t = useTexts(texts);
  const error = useRouteError();
  const reload = <Button onClick={() => location.reload()}>{t.reload}</Button>;
  return <Empty icon={TriangleAlert} title={t.crashed} hint={String(error)} action={reload} />;
}
