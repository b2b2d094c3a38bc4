import { defineTexts } from "../i18n";

export const texts = defineTexts({
  close: { en: "Close", ru: "Закрыть" },
  cancel: { en: "Cancel", ru: "Отмена" },
  save: { en: "Save", ru: "Сохранить" },
  delete: { en: "Delete", ru: "Удалить" },
  search: { en: "Search", ru: "Поиск" },
  all: { en: "All", ru: "Все" },
  moreActions: { en: "More actions", ru: "Дополнительные действия" },
  breadcrumbs: { en: "Breadcrumbs", ru: "Путь к странице" },

  loading: { en: "Loading…", ru: "Загрузка…" },
  nothing: { en: "Nothing here yet", ru: "Здесь пока пусто" },
  loadFailed: { en: "Could not load this", ru: "Не удалось загрузить" },
  denied: { en: "You have no access to this", ru: "Нет доступа" },
  missing: { en: "Not found", ru: "Не найдено" },
  unreachable: { en: "The server does not answer.", ru: "Сервер не отвечает." },
  retry: { en: "Try again", ru: "Повторить" },
  notFound: { en: "Page not found", ru: "Страница не найдена" },
  notFoundHint: { en: "Check the address, or start anew.", ru: "Проверьте адрес или начните сначала." },
  home: { en: "Go to the start", ru: "На главную" },

  unsaved: { en: "Leave without saving?", ru: "Уйти без сохранения?" },
  unsavedHint: { en: "Your changes will be lost.", ru: "Изменения будут потеряны." },
  leave: { en: "Leave", ru: "Уйти" },

  pages: { en: "Pages", ru: "Страницы" },
  previous: { en: "Previous", ru: "Назад" },
  next: { en: "Next", ru: "Далее" },
  range: {
    en: (first: string, last: string, total: string) => `${first}–${last} of ${total}`,
    ru: (first: string, last: string, total: string) => `${first}–${last} из ${total}`,
  },

  legend: { en: "Legend", ru: "Обозначения" },
  success: { en: "Success", ru: "Успешно" },
  failed: { en: "Failed", ru: "Ошибка" },
  running: { en: "Running", ru: "Выполняется" },
  pending: { en: "Pending", ru: "Ожидает" },
  skipped: { en: "Skipped", ru: "Пропущено" },
  cancelled: { en: "Cancelled", ru: "Отменено" },

  result: { en: "Result", ru: "Результат" },
  noRows: { en: "No rows", ru: "Нет строк" },
});
