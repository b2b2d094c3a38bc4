import { defineTexts, pluralEn, pluralRu } from "../../i18n";

export const texts = defineTexts({
  pipelines: { en: "Pipelines", ru: "Конвейеры" },
  newPipeline: { en: "New pipeline", ru: "Новый конвейер" },
  name: { en: "Name", ru: "Имя" },
  status: { en: "Status", ru: "Статус" },
  schedule: { en: "Schedule", ru: "Расписание" },
  noSchedule: { en: "No schedule", ru: "Без расписания" },
  badSchedule: { en: "Broken schedule", ru: "Ошибка в расписании" },
  parameters: { en: "Parameters", ru: "Параметры" },
  steps: { en: "Steps", ru: "Шаги" },
  actions: { en: "Actions", ru: "Действия" },
  edit: { en: "Edit", ru: "Изменить" },
  editYaml: { en: "Edit as YAML", ru: "Изменить YAML" },
  history: { en: "Run history", ru: "История запусков" },
  deleted: { en: "Deleted", ru: "Удалён" },
  resetFilters: { en: "Reset filters", ru: "Сбросить фильтры" },

  transform: { en: "Transform", ru: "Трансформация" },
  model: { en: "Model", ru: "Модель" },
  graph: { en: "Graph", ru: "Граф" },
  compute: { en: "Compute", ru: "Вычисление" },
  string: { en: "String", ru: "Строка" },
  number: { en: "Number", ru: "Число" },
  boolean: { en: "Boolean", ru: "Логический" },
  notNumber: { en: "Enter a number, such as 10 or 2.5.", ru: "Введите число, например 10 или 2.5." },

  diagram: { en: "Diagram", ru: "Диаграмма" },
  edges: { en: "Edges", ru: "Связи" },
  hasErrors: { en: "Has errors", ru: "Есть ошибки" },
  cycle: { en: "cycle", ru: "цикл" },
  branch: { en: (codes: string) => `branch ${codes}`, ru: (codes: string) => `ветка ${codes}` },
  manualLegend: { en: "Manual edge", ru: "Ручная связь" },
  foundLegend: { en: "Found edge", ru: "Найденная связь" },
  foundHint: {
    en: "One step reads what the other writes, so it waits for it.",
    ru: "Один шаг читает то, что пишет другой, и поэтому ждёт его.",
  },
  manualEdge: {
    en: (from: string, to: string) => `Manual edge from ${from} to ${to}`,
    ru: (from: string, to: string) => `Ручная связь от ${from} к ${to}`,
  },
  foundEdge: {
    en: (from: string, to: string) => `Found edge from ${from} to ${to}`,
    ru: (from: string, to: string) => `Найденная связь от ${from} к ${to}`,
  },

  run: { en: "Run", ru: "Запустить" },
  runNamed: { en: (name: string) => `Run ${name}`, ru: (name: string) => `Запустить ${name}` },
  runWithOptions: { en: "Run with options…", ru: "Запустить с настройками…" },
  alreadyRunning: { en: "The pipeline is already running", ru: "Конвейер уже выполняется" },
  fullRefresh: { en: "Build incremental tables anew", ru: "Построить инкрементальные таблицы заново" },
  started: { en: (run: number) => `Run ${run} has started`, ru: (run: number) => `Запуск ${run} начат` },
  rows: {
    en: (count: number) => pluralEn(count, "row", "rows"),
    ru: (count: number) => pluralRu(count, "строка", "строки", "строк"),
  },

  deleteTitle: { en: (name: string) => `Delete ${name}?`, ru: (name: string) => `Удалить ${name}?` },
  deleteHint: {
    en: "Its file is removed, and its schedule stops. Its history, its transforms and their tables stay.",
    ru: "Файл будет удалён, а расписание остановлено. История, трансформации и их таблицы останутся.",
  },
  wasDeleted: { en: (name: string) => `${name} is deleted`, ru: (name: string) => `Конвейер ${name} удалён` },
});

export type Texts = typeof texts.en;
