import type { ReactNode } from "react";
import { Route, Routes } from "react-router";

import { NotFound } from "../../ui";
import { FlowList } from "./FlowList";
import { FlowPage } from "./FlowPage";

export default function Flows(): ReactNode {
  return (
    <Routes>
      <Route index element={<FlowList />} />
      <Route path="view" element={<FlowPage />} />
      <Route path="*" element={<NotFound />} />
    </Routes>
  );
}
