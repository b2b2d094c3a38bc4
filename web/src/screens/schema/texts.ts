import { defineTexts, pluralEn, pluralRu } from "../../i18n";

export const texts = defineTexts({
  title: { en: "Schema", ru: "Схема" },
  description: { en: "Tables, their fields, and what refers to what.", ru: "Таблицы, их поля и связи между ними." },
  diagram: { en: "Diagram of tables", ru: "Диаграмма таблиц" },
  connection: { en: "Connection", ru: "Подключение" },
  project: { en: "This project", ru: "Этот проект" },
  schema: { en: "Schema", ru: "Схема" },
  allSchemas: { en: "All schemas", ru: "Все схемы" },
  outside: { en: "Related tables from elsewhere", ru: "Связанные таблицы извне" },
  counts: {
    en: (tables: number, links: number) =>
      `${pluralEn(tables, "table", "tables")}, ${pluralEn(links, "relationship", "relationships")}`,
    ru: (tables: number, links: number) =>
      `${pluralRu(tables, "таблица", "таблицы", "таблиц")}, ${pluralRu(links, "связь", "связи", "связей")}`,
  },
  dragHint: {
    en: "Drag from one field to another to relate them.",
    ru: "Чтобы связать поля, перетащите одно на другое.",
  },
  noTables: { en: "No tables here", ru: "Здесь нет таблиц" },
  noTablesHint: {
    en: "There are none yet, or your grants cover none of them.",
    ru: "Таблиц ещё нет, или у вас нет к ним доступа.",
  },
  tooMany: {
    en: (shown: number, total: number) =>
      `Only ${shown} of ${total} tables are drawn. Choose a schema, or search for any table.`,
    ru: (shown: number, total: number) => `Показано таблиц: ${shown} из ${total}. Выберите схему или найдите таблицу.`,
  },
  problems: {
    en: "Some relationships in lineal.yaml are not drawn:",
    ru: "Некоторые связи из lineal.yaml не показаны:",
  },
  noSuchTable: {
    en: (table: string) => `There is no table “${table}” here, or you have no access to it.`,
    ru: (table: string) => `Таблицы «${table}» здесь нет, или у вас нет к ней доступа.`,
  },
  noSuchField: {
    en: (table: string, field: string) => `The table “${table}” has no field “${field}”.`,
    ru: (table: string, field: string) => `В таблице «${table}» нет поля «${field}».`,
  },
  fieldNeedsTable: {
    en: (field: string) => `The link names the field “${field}”, but not its table.`,
    ru: (field: string) => `В ссылке указано поле «${field}», но не его таблица.`,
  },

  find: { en: "Find a table or a field", ru: "Найти таблицу или поле" },
  matches: { en: "Matches", ru: "Найденное" },
  noMatches: { en: "Nothing matches", ru: "Ничего не найдено" },
  focus: { en: "Focus", ru: "Фокус" },
  focused: {
    en: (table: string) => `Only ${table} and the tables related to it are shown.`,
    ru: (table: string) => `Показаны только ${table} и связанные с ней таблицы.`,
  },
  showAll: { en: "Show all", ru: "Все таблицы" },
  arrange: { en: "Auto-layout", ru: "Автораскладка" },
  arrangeHint: {
    en: "Forgets the layout that this browser has saved",
    ru: "Сбрасывает раскладку, сохранённую в браузере",
  },
  export: { en: "Export", ru: "Экспорт" },
  picture: { en: (format: string) => `${format} picture`, ru: (format: string) => `Изображение ${format}` },
  pictureTooLarge: {
    en: "The picture is too large for PNG. Try SVG.",
    ru: "Для PNG изображение велико. Выберите SVG.",
  },

  table: { en: "Table", ru: "Таблица" },
  view: { en: "View", ru: "Представление" },
  source: { en: "Source", ru: "Источник" },
  field: { en: "Field", ru: "Поле" },
  fields: { en: "Fields", ru: "Поля" },
  kind: { en: "Kind", ru: "Вид" },
  type: { en: "Type", ru: "Тип" },
  rows: { en: "Rows", ru: "Строк" },
  PK: { en: "Primary key", ru: "Первичный ключ" },
  FK: { en: "Refers to another field", ru: "Ссылается на другое поле" },
  unreadable: { en: "Its fields cannot be read", ru: "Поля не удалось прочитать" },
  lineage: { en: "Lineage", ru: "Происхождение" },
  link: { en: "Link", ru: "Ссылка" },
  copyLink: { en: "Copy link", ru: "Копировать ссылку" },
  copied: { en: "The link is copied", ru: "Ссылка скопирована" },

  relationships: { en: "Relationships", ru: "Связи" },
  noRelationships: { en: "None", ru: "Нет" },
  database: { en: "Foreign key", ru: "Внешний ключ" },
  check: { en: "Transform's check", ru: "Проверка трансформации" },
  declared: { en: "Declared", ru: "Объявлена" },
  keptByDatabase: { en: "Only the database can drop it.", ru: "Удалить её можно только в самой базе." },
  keptByCheck: { en: "To remove it, edit the transform.", ru: "Чтобы убрать её, измените трансформацию." },

  add: { en: "Add relationship", ru: "Добавить связь" },
  addFromHere: { en: "Add a relationship from here", ru: "Добавить связь отсюда" },
  confirmAdd: { en: "Add", ru: "Добавить" },
  from: { en: "This field", ru: "Это поле" },
  to: { en: "Refers to", ru: "Ссылается на" },
  choose: { en: "Choose…", ru: "Выберите…" },
  swap: { en: "Swap the direction", ru: "Поменять направление" },
  exists: { en: "This relationship is already there.", ru: "Такая связь уже есть." },
  typesDiffer: {
    en: (one: string, other: string) => `The types differ: ${one} and ${other}.`,
    ru: (one: string, other: string) => `Типы различаются: ${one} и ${other}.`,
  },
  onlyMetadata: {
    en: "Only metadata in lineal.yaml changes. No table or database is altered.",
    ru: "Меняются только метаданные в lineal.yaml. Таблицы и базы данных остаются прежними.",
  },
  added: {
    en: (count: number) => `Added ${pluralEn(count, "relationship", "relationships")}`,
    ru: (count: number) => `Добавлено: ${pluralRu(count, "связь", "связи", "связей")}`,
  },
  remove: { en: "Remove", ru: "Удалить" },
  removeTitle: { en: "Remove this relationship?", ru: "Удалить эту связь?" },
  removed: { en: "The relationship is removed", ru: "Связь удалена" },

  suggest: { en: "Suggest", ru: "Предложить связи" },
  suggestTitle: { en: "Suggested relationships", ru: "Предлагаемые связи" },
  suggestHint: {
    en: "Lineal compares names and types, and then counts the values that two fields share. No outside service is asked.",
    ru: "Lineal сравнивает имена и типы, а затем считает общие значения полей. Внешние сервисы не используются.",
  },
  referringTables: { en: "For the fields of", ru: "Для полей таблиц" },
  measure: { en: "Find suggestions", ru: "Найти связи" },
  measuring: { en: "Comparing values…", ru: "Сравниваем значения…" },
  noSuggestions: { en: "No missing relationships were found", ru: "Недостающих связей не найдено" },
  tickAll: { en: "Tick all", ru: "Отметить все" },
  apply: {
    en: (count: number) => `Apply ticked (${count})`,
    ru: (count: number) => `Применить отмеченные (${count})`,
  },
  confidence: { en: (share: string) => `Confidence ${share}`, ru: (share: string) => `Уверенность ${share}` },
  confidenceHint: { en: "A ranking, and no probability", ru: "Это оценка для сортировки, а не вероятность" },
  likeBoth: { en: "Its name points to that table and its key.", ru: "Имя поля указывает на эту таблицу и её ключ." },
  likeColumn: { en: "Both fields have the same name.", ru: "Поля называются одинаково." },
  likeTable: { en: "It is named after that table.", ru: "Поле названо по этой таблице." },
  likeNone: {
    en: "The names have nothing in common, but the target is a primary key.",
    ru: "Имена не похожи, но целевое поле — первичный ключ.",
  },
  contained: {
    en: (contained: string, values: string) =>
      `The target is unique, and has ${contained} of its ${values} distinct values.`,
    ru: (contained: string, values: string) =>
      `Целевое поле уникально; из различных значений в нём найдено ${contained} из ${values}.`,
  },
  fewValues: { en: "So few values may match by chance.", ru: "Значений мало, и совпадение может быть случайным." },
});
