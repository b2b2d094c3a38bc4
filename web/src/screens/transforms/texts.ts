import { defineTexts } from "../../i18n";

export const texts = defineTexts({
  title: { en: "Transforms", ru: "Трансформации" },
  about: {
    en: "Each is a query whose result is kept in a table.",
    ru: "Каждая — запрос, результат которого хранится в таблице.",
  },
  create: { en: "New transform", ru: "Новая трансформация" },
  none: { en: "No transforms yet", ru: "Трансформаций пока нет" },
  placeholder: { en: "SELECT … FROM …", ru: "SELECT … FROM …" },
  previewHint: {
    en: "Ctrl+Enter shows the first 100 rows, and leaves the table as it is.",
    ru: "Ctrl+Enter покажет первые 100 строк и не изменит таблицу.",
  },
  deleteHint: {
    en: "Its file is removed. Its table and its history stay.",
    ru: "Файл будет удалён. Таблица и история останутся.",
  },

  materialize: { en: "Kept as", ru: "Способ хранения" },
  table: { en: "Table", ru: "Таблица" },
  view: { en: "View", ru: "Представление" },
  incremental: { en: "Incremental table", ru: "Инкрементальная таблица" },
  history: { en: "History of changes", ru: "История изменений" },
  tableHint: { en: "Each run builds it anew.", ru: "Каждый запуск строит её заново." },
  viewHint: {
    en: "No rows are stored. The query runs when it is read.",
    ru: "Строки не хранятся: запрос выполняется при чтении.",
  },
  incrementalHint: {
    en: "Each run adds new and changed rows. Rows deleted from the source stay until a full refresh.",
    ru: "Запуск добавляет новые и изменённые строки. Удалённые в источнике остаются до полного пересчёта.",
  },
  historyHint: {
    en: "Keeps each version of a row, with valid_from and valid_to.",
    ru: "Хранит все версии строки, с valid_from и valid_to.",
  },
  cursor: { en: "Cursor", ru: "Курсор" },
  cursorHint: {
    en: "A column of the result that grows with each change. Letter case counts.",
    ru: "Столбец результата, растущий при каждом изменении. Регистр важен.",
  },
  key: { en: "Key", ru: "Ключ" },
  keyHint: {
    en: "The columns of the result that identify a row, with commas.",
    ru: "Столбцы результата, определяющие строку, через запятую.",
  },
});
