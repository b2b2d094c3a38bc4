import { defineTexts } from "../../i18n";

export const texts = defineTexts({
  title: { en: "Models", ru: "Модели" },
  about: {
    en: "Each joins its objects into one table, with Spark SQL and optional Python hooks.",
    ru: "Каждая соединяет свои объекты в одну таблицу с помощью Spark SQL и, если нужно, Python.",
  },
  create: { en: "New model", ru: "Новая модель" },
  none: { en: "No models yet", ru: "Моделей пока нет" },
  placeholder: { en: "objects: …", ru: "objects: …" },
  previewHint: {
    en: "Ctrl+Enter makes a trial run with the saved script. The table stays as it is, but what the script stores is kept.",
    ru: "Ctrl+Enter выполнит пробный запуск с сохранённым скриптом. Таблица не изменится, но записанное скриптом останется.",
  },
  deleteHint: {
    en: "Its model.yaml is removed. Its table, script, secrets and history stay.",
    ru: "Файл model.yaml будет удалён. Таблица, скрипт, секреты и история останутся.",
  },
  targetHint: {
    en: "A table in a connection: CONNECTION.SCHEMA.TABLE",
    ru: "Таблица подключения: ПОДКЛЮЧЕНИЕ.СХЕМА.ТАБЛИЦА",
  },

  objectsComment: {
    en: "The inputs: table, sql, file or virtual.",
    ru: "Входные объекты: table, sql, file или virtual.",
  },
  sqlComment: {
    en: "Spark SQL, in which each object is a view.",
    ru: "Spark SQL, где каждый объект доступен как представление.",
  },

  script: { en: "Script", ru: "Скрипт" },
  secrets: { en: "Secrets", ru: "Секреты" },
  noScript: { en: "This model has no script", ru: "У этой модели нет скрипта" },
  scriptHint: {
    en: "Python hooks can change each object once it is loaded, and the result.",
    ru: "Функции на Python могут изменить каждый объект после загрузки, а также результат.",
  },
  addScript: { en: "Add a script", ru: "Добавить скрипт" },
  adminsOnly: { en: "Only an administrator can change the script.", ru: "Изменить скрипт может только администратор." },
  trusted: { en: "It runs with the server's rights.", ru: "Выполняется с правами сервера." },
  scriptSaved: { en: "The script is saved", ru: "Скрипт сохранён" },
  deleteScript: { en: "Delete the script", ru: "Удалить скрипт" },
  deleteScriptHint: {
    en: "script.py is removed, and no copy of it is kept.",
    ru: "Файл script.py будет удалён, копии не останется.",
  },
});
