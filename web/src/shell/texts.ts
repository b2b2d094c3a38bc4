import { defineTexts } from "../i18n";

export const texts = defineTexts({
  product: { en: "Data Architect", ru: "Архитектор данных" },
  sections: { en: "Sections", ru: "Разделы" },
  openNavigation: { en: "Open navigation", ru: "Открыть навигацию" },
  skipToContent: { en: "Skip to content", ru: "Перейти к содержимому" },

  explore: { en: "Explore", ru: "Обзор" },
  build: { en: "Build", ru: "Разработка" },
  operate: { en: "Operate", ru: "Эксплуатация" },
  lineage: { en: "Lineage", ru: "Происхождение" },
  dependencies: { en: "Dependencies", ru: "Зависимости" },
  schema: { en: "Schema", ru: "Схема" },
  sql: { en: "SQL", ru: "SQL" },
  transforms: { en: "Transforms", ru: "Трансформации" },
  models: { en: "Models", ru: "Модели" },
  pipelines: { en: "Pipelines", ru: "Конвейеры" },
  graphs: { en: "Graphs", ru: "Графы" },
  flows: { en: "Flows", ru: "Потоки" },
  vault: { en: "Vault", ru: "Секреты" },

  reader: { en: "Reader", ru: "Читатель" },
  analyst: { en: "Analyst", ru: "Аналитик" },
  admin: { en: "Administrator", ru: "Администратор" },

  theme: { en: "Theme", ru: "Тема" },
  system: { en: "System", ru: "Как в системе" },
  light: { en: "Light", ru: "Светлая" },
  dark: { en: "Dark", ru: "Тёмная" },
  language: { en: "Language", ru: "Язык" },

  signIn: { en: "Sign in", ru: "Войти" },
  signInTitle: { en: "Sign in to Lineal", ru: "Вход в Lineal" },
  signOut: { en: "Sign out", ru: "Выйти" },
  waitingWork: {
    en: "Your sign-in has ended. Sign in again to return to your unsaved changes.",
    ru: "Сеанс завершён. Войдите снова, чтобы вернуться к несохранённым изменениям.",
  },
  signInMethod: { en: "How to sign in", ru: "Способ входа" },
  username: { en: "User name", ru: "Имя пользователя" },
  password: { en: "Password", ru: "Пароль" },
  key: { en: "API key", ru: "Ключ API" },
  keyHint: {
    en: "The server prints one at its first start. “lineal user key NAME” makes another.",
    ru: "Сервер выводит ключ при первом запуске. Новый создаёт команда «lineal user key ИМЯ».",
  },
  wrongPassword: { en: "The user name or the password is wrong.", ru: "Неверное имя пользователя или пароль." },
  wrongKey: { en: "This key is wrong or revoked.", ru: "Ключ неверен или отозван." },

  forbidden: { en: "This section is closed to your role", ru: "Раздел недоступен для вашей роли" },
  forbiddenHint: { en: "An administrator can change your role.", ru: "Изменить роль может администратор." },
  crashed: { en: "This page has stopped working", ru: "Страница перестала работать" },
  reload: { en: "Reload", ru: "Перезагрузить" },
});
