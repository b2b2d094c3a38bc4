import type { ReactNode } from "react";
import { Route, Routes } from "react-router";

import { useTexts } from "../../i18n";
import { NotFound, PageHeader, Screen } from "../../ui";
import { Secrets } from "./Secrets";
import { texts } from "./texts";

export default function Vault(): ReactNode {
  const t = useTexts(texts);
  const page = (
    <Screen>
      <PageHeader title={t.title} description={t.about} />
      <Secrets />
    </Screen>
  );
  return (
    <Routes>
      <Route index element={page} />
      <Route path="*" element={<NotFound />} />
    </Routes>
  );
}
