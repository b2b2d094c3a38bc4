import { Languages, Monitor, Moon, Sun } from "lucide-react";
import type { ReactNode } from "react";

import { setTheme, useThemeChoice } from "../browser/theme";
import { setLanguage, useLanguage, useTexts } from "../i18n";
import { Menu } from "../ui";
import { texts } from "./texts";

const THEME_ICONS = { system: Monitor, light: Sun, dark: Moon };
/** Each in itself, for a reader who does not know the present one. */
const LANGUAGE_NAMES = { en: "English", ru: "Русский" };

export function Preferences(): ReactNode {
  const t = useTexts(texts);
  const theme = useThemeChoice();
  const language = useLanguage();
  const themes = (["system", "light", "dark"] as const).map((name) => ({
    label: t[name],
    icon: THEME_ICONS[name],
    checked: name === theme,
    onSelect: () => setTheme(name),
  }));
  const languages = (["en", "ru"] as const).map((code) => ({
    label: LANGUAGE_NAMES[code],
    checked: code === language,
    onSelect: () => setLanguage(code),
  }));
  return (
    <div className="row">
      <Menu label={t.theme} icon={THEME_ICONS[theme]} items={themes} variant="ghost" size="small" showLabel />
      <Menu label={t.language} icon={Languages} items={languages} variant="ghost" size="small" showLabel />
    </div>
  );
}
