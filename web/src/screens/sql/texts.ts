import { defineTexts, pluralEn, pluralRu } from "../../i18n";

export const texts = defineTexts({
  title: { en: "SQL", ru: "SQL" },
  query: { en: "Query", ru: "Запрос" },
  placeholder: { en: "SELECT … FROM …", ru: "SELECT … FROM …" },
  run: { en: "Run", ru: "Выполнить" },
  runHint: { en: "runs the selection, or else all", ru: "выполняет выделенное, иначе всё" },
  asTransform: { en: "Save as a transform", ru: "Сохранить как трансформацию" },
  nothingToRun: { en: "There is no statement to run", ru: "Нет команды для выполнения" },

  tables: { en: "Tables", ru: "Таблицы" },
  searchTables: { en: "Find a table or a column", ru: "Таблица или столбец" },
  connection: { en: "Connection", ru: "Подключение" },
  project: { en: "This project", ru: "Этот проект" },
  noTables: { en: "No tables", ru: "Нет таблиц" },
  noMatches: { en: "Nothing matches", ru: "Ничего не найдено" },
  insert: { en: (name: string) => `Insert ${name}`, ru: (name: string) => `Вставить ${name}` },
  moreTables: {
    en: (count: number) => `${pluralEn(count, "more table", "more tables")}. Search to find one.`,
    ru: (count: number) => `Ещё ${pluralRu(count, "таблица", "таблицы", "таблиц")}. Воспользуйтесь поиском.`,
  },

  output: { en: "Output", ru: "Вывод" },
  result: { en: "Result", ru: "Результат" },
  lineage: { en: "Lineage", ru: "Происхождение" },
  recent: { en: "Recent", ru: "Недавние" },
  noResult: { en: "Run a query to see its rows", ru: "Выполните запрос, чтобы увидеть строки" },
  scriptHint: {
    en: "Statements parted by semicolons run in turn, until one fails.",
    ru: "Команды, разделённые точкой с запятой, выполняются по очереди до первой ошибки.",
  },
  statement: { en: "Statement", ru: "Команда" },
  progress: {
    en: (number: number, count: number) => `Statement ${number} of ${count}…`,
    ru: (number: number, count: number) => `Команда ${number} из ${count}…`,
  },
  stoppedAt: {
    en: (number: number, count: number) =>
      `The script stopped at statement ${number} of ${count}. What ran before it stays committed.`,
    ru: (number: number, count: number) =>
      `Скрипт остановлен на команде ${number} из ${count}. Выполненное до неё остаётся в силе.`,
  },
  cancelled: { en: "Cancelled.", ru: "Отменено." },
  cancelledWrite: {
    en: "Cancelled. If it had already committed, its changes stay.",
    ru: "Отменено. Если изменения уже были зафиксированы, они остались.",
  },
  done: { en: "Done.", ru: "Готово." },
  written: {
    en: (count: number) => `${pluralEn(count, "row", "rows")} written.`,
    ru: (count: number) => `Записано: ${pluralRu(count, "строка", "строки", "строк")}.`,
  },
  rowCount: {
    en: (count: number) => pluralEn(count, "row", "rows"),
    ru: (count: number) => pluralRu(count, "строка", "строки", "строк"),
  },
  truncated: {
    en: (count: string) => `Only the first ${count} rows are shown. A download runs the query again, for all of them.`,
    ru: (count: string) =>
      `Показаны только первые ${count} строк. При скачивании запрос выполнится заново и вернёт все.`,
  },
  download: { en: "Download", ru: "Скачать" },

  noLineage: {
    en: "Run a query to see where its columns come from",
    ru: "Выполните запрос, чтобы увидеть происхождение его столбцов",
  },
  outputColumn: { en: "Result column", ru: "Столбец результата" },
  source: { en: "Source", ru: "Источник" },
  use: { en: "Use", ru: "Использование" },
  allRows: { en: "The rows as a whole", ru: "Строки в целом" },
  constant: { en: "A constant", ru: "Константа" },
  masked: { en: "Masked", ru: "Маскируется" },
  IDENTITY: { en: "Copied", ru: "Без изменений" },
  TRANSFORMATION: { en: "Computed", ru: "Вычисление" },
  AGGREGATION: { en: "Aggregated", ru: "Агрегация" },
  CONDITIONAL: { en: "Condition", ru: "Условие" },
  WINDOW: { en: "Window", ru: "Окно" },
  JOIN: { en: "Join", ru: "Соединение" },
  FILTER: { en: "Filter", ru: "Фильтр" },
  GROUP_BY: { en: "Grouping", ru: "Группировка" },
  SORT: { en: "Order", ru: "Сортировка" },

  noRecent: { en: "No queries yet", ru: "Запросов пока нет" },
  recentHint: { en: "They are kept in this browser.", ru: "Они хранятся в этом браузере." },
  clear: { en: "Clear", ru: "Очистить" },
});
