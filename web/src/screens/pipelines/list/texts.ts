import { defineTexts } from "../../../i18n";

export const texts = defineTexts({
  description: {
    en: "Transforms, models and graphs that run in order, by hand or on a schedule.",
    ru: "Трансформации, модели и графы, которые выполняются по порядку: вручную или по расписанию.",
  },
  search: { en: "Search by name", ru: "Поиск по имени" },
  anyState: { en: "Any state", ru: "Любое состояние" },
  state: { en: "State", ru: "Состояние" },
  notRunning: { en: "Not running", ru: "Не выполняется" },
  anySchedule: { en: "Any schedule", ru: "Любое расписание" },
  scheduled: { en: "Scheduled", ru: "С расписанием" },
  showDeleted: { en: "Deleted", ru: "Удалённые" },
  order: { en: "Order", ru: "Сортировка" },
  created_desc: { en: "Newest first", ru: "Сначала новые" },
  created_asc: { en: "Oldest first", ru: "Сначала старые" },
  updated_desc: { en: "Recently changed first", ru: "Сначала недавно изменённые" },
  updated_asc: { en: "Long unchanged first", ru: "Сначала давно изменённые" },
  name_asc: { en: "Name, A–Z", ru: "По имени, А–Я" },
  name_desc: { en: "Name, Z–A", ru: "По имени, Я–А" },

  ready: { en: "Ready", ru: "Готов" },
  lastResult: { en: "Last run", ru: "Последний запуск" },
  neverRan: { en: "Never ran", ru: "Не запускался" },
  changed: { en: "Changed", ru: "Изменён" },
  actionsOf: { en: (name: string) => `Actions for ${name}`, ru: (name: string) => `Действия с ${name}` },

  none: { en: "No pipelines yet", ru: "Конвейеров пока нет" },
  noneHint: {
    en: "Make one to run several steps in order.",
    ru: "Создайте конвейер, чтобы выполнять несколько шагов по порядку.",
  },
  noMatch: { en: "No pipeline matches", ru: "Подходящих конвейеров нет" },
});
