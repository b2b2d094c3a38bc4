import type { ReactNode } from "react";
import { Route, Routes } from "react-router";

import { NotFound } from "../../ui";
import { SchemaPage } from "./SchemaPage";

export default function Schema(): ReactNode {
  return (
    <Routes>
      <Route index element={<SchemaPage />} />
      <Route path="*" element={<NotFound />} />
    </Routes>
  );
}
