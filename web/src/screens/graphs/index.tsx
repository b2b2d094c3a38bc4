import type { ReactNode } from "react";
import { Route, Routes } from "react-router";

import { NotFound } from "../../ui";
import { GraphList } from "./GraphList";
import { GraphPage } from "./GraphPage";

export default function Graphs(): ReactNode {
  return (
    <Routes>
      <Route index element={<GraphList />} />
      <Route path=":name" element={<GraphPage />} />
      <Route path="*" element={<NotFound />} />
    </Routes>
  );
}
