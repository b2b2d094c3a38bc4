import { type Language, useLanguage } from "./language";

type Text = string | ((...values: never[]) => string);
type Texts = Record<string, Record<Language, Text>>;
type Widened<T> = T extends string ? string : T;

export type Translated<T extends Texts> = { [Key in keyof T]: Widened<T[Key]["en"]> };

/** A text that lacks a language, or whose languages take different values, does not compile. */
export function defineTexts<T extends Texts>(
  texts: T & { [Key in keyof T]: { ru: Widened<T[Key]["en"]> } },
): Record<Language, Translated<T>> {
  const inLanguage = (language: Language): Translated<T> =>
    Object.fromEntries(
      Object.entries<Texts[string]>(texts).map(([key, text]) => [key, text[language]]),
    ) as Translated<T>;
  return { en: inLanguage("en"), ru: inLanguage("ru") };
}

/** The result is the same object until the language changes, so it may be a hook's dependency. */
export function useTexts<T>(texts: Record<Language, T>): T {
  return texts[useLanguage()];
}
