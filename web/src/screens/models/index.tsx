import { Boxes, FileCode, KeyRound } from "lucide-react";
import type { ReactNode } from "react";
import { Route, Routes } from "react-router";

import { type Definition, hasRole, useIdentity } from "../../api";
import { useTexts } from "../../i18n";
import { NotFound } from "../../ui";
import { DefinitionList } from "../definitions/DefinitionList";
import { DefinitionPage, Loaded, type Panel } from "../definitions/DefinitionPage";
import { type Flavor, NEW_PAGE } from "../definitions/kinds";
import { NewPage } from "../definitions/NewPage";
import { Secrets } from "../vault/Secrets";
import { ModelForm } from "./ModelForm";
import { ScriptPanel } from "./ScriptPanel";
import { texts } from "./texts";
import { useScript } from "./useScript";

export default function Models(): ReactNode {
  const t = useTexts(texts);
  const flavor: Flavor = { kind: "models", icon: Boxes, words: t };
  const template = [
    `# ${t.objectsComment}`,
    "objects:",
    "  - {model_name: source, type: sql, sql_text: SELECT 1 AS id}",
    `# ${t.sqlComment}`,
    "sql: |",
    "  SELECT * FROM source",
    "",
  ].join("\n");
  return (
    <Routes>
      <Route index element={<DefinitionList flavor={flavor} />} />
      <Route path={NEW_PAGE} element={<NewPage flavor={flavor} initialText={template} SettingsForm={ModelForm} />} />
      <Route
        path=":reference"
        element={<Loaded flavor={flavor}>{(model) => <ModelPage flavor={flavor} model={model} />}</Loaded>}
      />
      <Route path="*" element={<NotFound />} />
    </Routes>
  );
}

function ModelPage({ flavor, model }: { flavor: Flavor; model: Definition }): ReactNode {
  const t = useTexts(texts);
  const script = useScript(model.id);
  const file = model.path?.replace(/[^/]*$/, "script.py") ?? "";
  const panels: Panel[] = [
    { value: "script", label: t.script, icon: FileCode, content: <ScriptPanel file={file} script={script} /> },
  ];
  if (hasRole(useIdentity(), "admin"))
    panels.push({ value: "secrets", label: t.secrets, icon: KeyRound, content: <Secrets model={model.id} /> });
  return (
    <>
      <DefinitionPage flavor={flavor} loaded={model} SettingsForm={ModelForm} panels={panels} companion={script} />
      {script.conflictDialog}
    </>
  );
}
