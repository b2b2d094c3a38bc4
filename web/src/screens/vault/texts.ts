import { defineTexts } from "../../i18n";

export const texts = defineTexts({
  title: { en: "Vault", ru: "Секреты" },
  about: {
    en: "Secrets for models, graphs and settings. A value can be set, but never read back.",
    ru: "Секреты для моделей, графов и настроек. Значение можно задать, но нельзя прочитать.",
  },
  ofProject: { en: "The project's secrets", ru: "Секреты проекта" },
  ofModel: { en: "The model's secrets", ru: "Секреты модели" },
  projectUse: {
    en: 'Write ${vault:NAME} in a graph or a setting, or app.vault.get("NAME") in a script. A model\'s own secrets are on its page.',
    ru: 'Укажите ${vault:ИМЯ} в графе или настройке либо app.vault.get("ИМЯ") в скрипте. Собственные секреты модели — на её странице.',
  },
  modelUse: {
    en: "In the script, app.vault.get(\"NAME\") gives the model's secret, or else the project's.",
    ru: 'В скрипте app.vault.get("ИМЯ") вернёт секрет модели, а если его нет — секрет проекта.',
  },
  none: { en: "No secrets yet", ru: "Секретов пока нет" },
  noMatches: { en: "Nothing matches", ru: "Ничего не найдено" },
  name: { en: "Name", ru: "Имя" },
  value: { en: "Value", ru: "Значение" },
  hidden: { en: "Hidden", ru: "Скрыто" },
  actions: { en: "Actions", ru: "Действия" },
  add: { en: "Add a secret", ru: "Добавить секрет" },
  replace: { en: "Replace", ru: "Заменить" },
  replaceNamed: { en: (name: string) => `Replace ${name}`, ru: (name: string) => `Заменить ${name}` },
  deleteNamed: { en: (name: string) => `Delete ${name}`, ru: (name: string) => `Удалить ${name}` },
  deleteHint: {
    en: "Its value cannot be restored, and whatever needs it will fail.",
    ru: "Значение нельзя будет восстановить, а всё, чему оно нужно, перестанет работать.",
  },
  valueHint: {
    en: "It is stored encrypted, and is never shown. Pasted line breaks are kept.",
    ru: "Хранится в зашифрованном виде и не показывается. Вставленные переводы строк сохраняются.",
  },
  taken: {
    en: "A secret has this name already. Its value will be replaced.",
    ru: "Секрет с таким именем уже есть. Его значение будет заменено.",
  },
  saved: { en: (name: string) => `${name} is saved`, ru: (name: string) => `Секрет ${name} сохранён` },
});
