import { defineTexts } from "../../i18n";

export const texts = defineTexts({
  flows: { en: "Flows", ru: "Потоки" },
  description: {
    en: "Streams of events, and how far behind each one is.",
    ru: "Потоки событий и отставание каждого из них.",
  },
  noFlows: { en: "No flows yet", ru: "Потоков пока нет" },
  noFlowsHint: {
    en: "Put a flow's YAML file into the project's flows folder.",
    ru: "Положите YAML-файл потока в папку flows проекта.",
  },
  noSuchFlow: { en: "The project has no such flow", ru: "В проекте нет такого потока" },
  name: { en: "Name", ru: "Название" },
  state: { en: "State", ru: "Состояние" },
  route: { en: "From and to", ru: "Откуда и куда" },
  started: { en: "Started", ru: "Запущен" },
  neverRun: { en: "Not run yet", ru: "Ещё не запускался" },
  hasProblem: { en: "Has a problem", ru: "Есть проблема" },

  diagram: { en: "Diagram", ru: "Диаграмма" },
  source: { en: "Source", ru: "Источник" },
  dsl: { en: "Rules", ru: "Правила" },
  aggregation: { en: "Aggregation", ru: "Агрегация" },
  sql: { en: "SQL", ru: "SQL" },
  destination: { en: "Destination", ru: "Приёмник" },
  kafka: { en: "Topic", ru: "Топик" },
  file: { en: "File", ru: "Файл" },
  table: { en: "Table", ru: "Таблица" },
  errors: { en: "bad events", ru: "брак" },
  errorStep: { en: "Bad events go to", ru: "Брак уходит в" },
  choose: { en: "Choose a step", ru: "Выберите шаг" },
  chooseHint: {
    en: "It shows its counts, and its rules or its query.",
    ru: "Появятся его счётчики и правила или запрос.",
  },

  countsSince: {
    en: (time: string) => `The steps' counts are of the run that started on ${time}.`,
    ru: (time: string) => `Счётчики шагов относятся к запуску от ${time}.`,
  },
  read: { en: "Read", ru: "Прочитано" },
  written: { en: "Written", ru: "Записано" },
  rejected: { en: "Rejected", ru: "Брак" },
  countRead: { en: (events: string) => `${events} read`, ru: (events: string) => `прочит. ${events}` },
  countWritten: { en: (events: string) => `${events} written`, ru: (events: string) => `записано ${events}` },
  countRejected: { en: (events: string) => `${events} bad`, ru: (events: string) => `брак ${events}` },
  countLag: { en: (events: string) => `Lag ${events}`, ru: (events: string) => `Отставание ${events}` },

  positions: { en: "Positions", ru: "Позиции" },
  noPositions: { en: "Nothing has been committed yet", ru: "Позиции ещё не зафиксированы" },
  partition: { en: "Partition", ru: "Партиция" },
  position: { en: "Position", ru: "Позиция" },
  lag: { en: "Lag", ru: "Отставание" },
  events: { en: "Events", ru: "Событий" },
  rate: { en: "Events/s", ru: "Соб./с" },
  asOf: {
    en: (time: string) => `As of the last commit, on ${time}.`,
    ru: (time: string) => `На момент последней фиксации: ${time}.`,
  },
  fileHasNoLag: { en: "A file has no lag.", ru: "У файла нет отставания." },
});
