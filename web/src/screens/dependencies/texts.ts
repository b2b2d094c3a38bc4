import { defineTexts, pluralEn, pluralRu } from "../../i18n";

export const texts = defineTexts({
  dependencies: { en: "Dependencies", ru: "Зависимости" },
  impact: { en: "Impact", ru: "Влияние" },
  diagnostics: { en: "Diagnostics", ru: "Диагностика" },
  replace: { en: "Replace a source", ru: "Замена источника" },
  adminOnly: { en: "This is for administrators", ru: "Доступно только администраторам" },

  choose: { en: "What would a change affect?", ru: "Что затронет изменение?" },
  chooseHint: {
    en: "Find a table or column above, or start with one of the most read.",
    ru: "Найдите таблицу или столбец выше либо начните с самых востребованных.",
  },
  downstream: { en: "Affected", ru: "Затронуто" },
  upstream: { en: "Depends on", ru: "Зависит от" },
  noReaders: { en: "Nothing within this depth reads it.", ru: "На этой глубине потребителей нет." },
  noSources: { en: "It reads nothing within this depth.", ru: "На этой глубине источников нет." },
  name: { en: "Name", ru: "Имя" },
  depth: { en: "Depth", ru: "Глубина" },
  through: { en: "Through", ru: "Связь" },
  owner: { en: "Owner", ru: "Владелец" },
  chain: { en: "Chain", ru: "Цепочка" },

  working: { en: "Working out the diagnostics…", ru: "Идёт диагностика…" },
  stale: {
    en: "These are the earlier findings. Newer ones are being worked out.",
    ru: "Это прежние результаты. Новые ещё готовятся.",
  },
  asOf: { en: (time: string) => `As of ${time}`, ru: (time: string) => `На ${time}` },
  rebuild: { en: "Rebuild", ru: "Пересобрать" },
  healthy: { en: "Nothing is broken, failing or unused", ru: "Ошибок и неиспользуемых объектов нет" },
  noFindings: { en: "No finding matches", ru: "Ничего не найдено" },
  finding: { en: "Finding", ru: "Проблема" },
  subject: { en: "Subject", ru: "Объект" },
  cause: { en: "Cause", ru: "Причина" },
  affects: { en: "Affects", ru: "Затрагивает" },
  broken: { en: "Broken", ru: "Ошибка" },
  failing: { en: "Failing", ru: "Сбой запуска" },
  missing: { en: "Missing", ru: "Нет файла" },
  orphaned: { en: "Orphaned", ru: "Не обновляется" },
  "unused view": { en: "Unused view", ru: "Лишнее представление" },
  "unused column": { en: "Unused column", ru: "Лишний столбец" },

  sources: { en: "Sources", ru: "Источники" },
  old: { en: "Old source", ru: "Старый источник" },
  oldHint: {
    en: "A table, a source or a file that transforms read.",
    ru: "Таблица, источник или файл, который читают трансформации.",
  },
  new: { en: "New source", ru: "Новый источник" },
  newHint: {
    en: "It may be a file that the project does not read yet.",
    ru: "Это может быть файл, который проект ещё не читает.",
  },
  mapping: { en: "Column mapping", ru: "Сопоставление столбцов" },
  mappingHint: {
    en: "A column that is left empty goes to the new one of the same name.",
    ru: "Пустое поле означает столбец с тем же именем.",
  },
  newNameOf: { en: (column: string) => `New name of ${column}`, ru: (column: string) => `Новое имя для ${column}` },
  noCounterpart: { en: "No counterpart", ru: "Нет пары" },
  preview: { en: "Preview", ru: "Предпросмотр" },
  noPreview: { en: "No preview yet", ru: "Предпросмотра пока нет" },
  noPreviewHint: {
    en: "Nothing is written until you have seen the edits and confirmed them.",
    ru: "Ничего не изменится, пока вы не просмотрите и не подтвердите правки.",
  },
  noEdits: { en: "No file would change.", ru: "Ни один файл не изменится." },
  edits: { en: "Edits", ru: "Правки" },
  skipped: { en: "Skipped", ru: "Пропущено" },
  skippedHint: { en: "These go on reading the old source.", ru: "Они продолжат читать старый источник." },
  change: {
    en: (count: number) => `Change ${pluralEn(count, "file", "files")}`,
    ru: (count: number) => `Изменить ${pluralRu(count, "файл", "файла", "файлов")}`,
  },
  confirmTitle: { en: "Replace the source?", ru: "Заменить источник?" },
  confirmText: {
    en: (old: string, next: string) =>
      `The transforms in the preview will read “${next}” in place of “${old}”. Their tables change at the next run. The page cannot undo this.`,
    ru: (old: string, next: string) =>
      `Трансформации из предпросмотра будут читать «${next}» вместо «${old}». Их таблицы изменятся при следующем запуске. Отменить это здесь нельзя.`,
  },
  confirm: { en: "Replace", ru: "Заменить" },
  changed: {
    en: (count: number) => `Changed ${pluralEn(count, "file", "files")}.`,
    ru: (count: number) => `Изменено файлов: ${count}.`,
  },
});
