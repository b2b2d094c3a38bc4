import { stored, useStored } from "../browser/stored";

export type Language = "en" | "ru";

const choice = stored("language");

function isLanguage(code: string | null): code is Language {
  return code === "en" || code === "ru";
}

export function setLanguage(language: Language): void {
  choice.set(language);
}

export function useLanguage(): Language {
  const chosen = useStored(choice);
  return [chosen, ...navigator.languages.map((tag) => tag.slice(0, 2))].find(isLanguage) ?? "en";
}
