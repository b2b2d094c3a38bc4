import { lazy, type ReactNode } from "react";
import { Route, Routes } from "react-router";

import { NotFound } from "../../ui";
import { PipelineList } from "./list/PipelineList";

// The list needs neither the canvas nor the code editor.
const Page = lazy(async () => ({ default: (await import("./page/PipelinePage")).PipelinePage }));
const NewEditor = lazy(async () => ({ default: (await import("./editor/PipelineEditor")).PipelineEditor }));
const Editor = lazy(async () => ({ default: (await import("./editor/PipelineEditor")).ExistingPipelineEditor }));

export default function Pipelines(): ReactNode {
  return (
    <Routes>
      <Route index element={<PipelineList />} />
      <Route path="new" element={<NewEditor />} />
      <Route path=":id" element={<Page />} />
      <Route path=":id/edit" element={<Editor />} />
      <Route path="*" element={<NotFound />} />
    </Routes>
  );
}
