import type { ReactNode } from "react";
import { Route, Routes } from "react-router";

import { NotFound } from "../../ui";
import { Console } from "./Console";

export default function Sql(): ReactNode {
  return (
    <Routes>
      <Route index element={<Console />} />
      <Route path="*" element={<NotFound />} />
    </Routes>
  );
}
