import { QueryClientProvider } from "@tanstack/react-query";
import { type ReactNode, useLayoutEffect } from "react";
import { RouterProvider } from "react-router/dom";

import { queryClient } from "../api";
import { useTheme } from "../browser/theme";
import { useLanguage } from "../i18n";
import { Toasts } from "../ui";
import { router } from "./router";

export function App(): ReactNode {
  const theme = useTheme();
  const language = useLanguage();
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
    document.documentElement.lang = language;
  }, [theme, language]);

  return (
    <QueryClientProvider client={queryClient}>
      {/* Controls keep their state in the address, and in a transition they would lag behind the click. */}
      <RouterProvider router={router} useTransitions={false} />
      <Toasts />
    </QueryClientProvider>
  );
}
