import { SquareFunction } from "lucide-react";
import type { ReactNode } from "react";
import { Route, Routes, useSearchParams } from "react-router";

import { useTexts } from "../../i18n";
import { NotFound } from "../../ui";
import { DefinitionList } from "../definitions/DefinitionList";
import { DefinitionPage, Loaded } from "../definitions/DefinitionPage";
import { type Flavor, NEW_PAGE } from "../definitions/kinds";
import { NewPage } from "../definitions/NewPage";
import { HeaderForm } from "./HeaderForm";
import { texts } from "./texts";

export default function Transforms(): ReactNode {
  const flavor: Flavor = { kind: "transforms", icon: SquareFunction, words: useTexts(texts) };
  const [search] = useSearchParams();
  const page = (
    <Loaded flavor={flavor}>
      {(loaded) => <DefinitionPage flavor={flavor} loaded={loaded} SettingsForm={HeaderForm} />}
    </Loaded>
  );
  return (
    <Routes>
      <Route index element={<DefinitionList flavor={flavor} />} />
      <Route
        path={NEW_PAGE}
        element={<NewPage flavor={flavor} initialText={search.get("query") ?? ""} SettingsForm={HeaderForm} />}
      />
      <Route path=":reference" element={page} />
      <Route path="*" element={<NotFound />} />
    </Routes>
  );
}
