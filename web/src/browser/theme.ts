import { useMedia } from "./media";
import { stored, useStored } from "./stored";

export type Theme = "light" | "dark";

const choice = stored("theme");

export function setTheme(theme: Theme | "system"): void {
  choice.set(theme === "system" ? null : theme);
}

export function useThemeChoice(): Theme | "system" {
  const chosen = useStored(choice);
  return chosen === "light" || chosen === "dark" ? chosen : "system";
}

export function useTheme(): Theme {
  const chosen = useThemeChoice();
  const system = useMedia("(prefers-color-scheme: dark)") ? "dark" : "light";
  return chosen === "system" ? system : chosen;
}
