import { defineTexts, pluralEn, pluralRu } from "../../i18n";

export const texts = defineTexts({
  graphs: { en: "Graphs", ru: "Графы" },
  description: {
    en: "The project's .grf files, and their last runs.",
    ru: "Файлы .grf проекта и их последние запуски.",
  },
  name: { en: "Name", ru: "Название" },
  file: { en: "File", ru: "Файл" },
  changed: { en: "Changed", ru: "Изменён" },
  unknown: { en: "Could not be read", ru: "Не удалось прочитать" },
  noGraphs: { en: "No graphs yet", ru: "Графов пока нет" },
  noGraphsHint: {
    en: "Put a .grf file into the project's graphs folder.",
    ru: "Положите файл .grf в папку graphs проекта.",
  },
  noMatches: { en: "No graph matches", ru: "Графы не найдены" },
  hasProblem: { en: "Has a problem", ru: "Есть проблема" },
  problem: { en: "It cannot run as it stands:", ru: "В таком виде граф не запустится:" },

  views: { en: "View", ru: "Вид" },
  diagram: { en: "Diagram", ru: "Диаграмма" },
  nothingToDraw: { en: "There are no nodes to draw", ru: "Нет узлов, которые можно показать" },
  showXml: { en: "Show the XML", ru: "Показать XML" },
  phase: { en: "Phase", ru: "Фаза" },
  phases: { en: "Phases", ru: "Фазы" },
  phaseNumber: { en: (number: string) => `Phase ${number}`, ru: (number: string) => `Фаза ${number}` },

  run: { en: "Run", ru: "Запустить" },
  stop: { en: "Stop", ru: "Остановить" },
  runWith: { en: "Run with parameters", ru: "Запуск с параметрами" },
  parameters: { en: "Parameters", ru: "Параметры" },
  parametersHint: {
    en: "NAME=value, one on each line. They hold for this run alone.",
    ru: "ИМЯ=значение, по одному в строке. Действуют только на этот запуск.",
  },
  notAnAssignment: {
    en: (line: string) => `“${line}” is not of the form NAME=value.`,
    ru: (line: string) => `Строка «${line}» не имеет вида ИМЯ=значение.`,
  },

  lastRun: { en: "Last run", ru: "Последний запуск" },
  neverRun: { en: "Not run yet", ru: "Ещё не запускался" },
  neverRunHint: { en: "Its counts appear here after a run.", ru: "Счётчики появятся здесь после запуска." },
  stale: { en: "The file has changed since this run.", ru: "После этого запуска файл изменился." },
  status: { en: "Status", ru: "Статус" },
  duration: { en: "Time", ru: "Время" },
  read: { en: "Read", ru: "Прочитано" },
  written: { en: "Written", ru: "Записано" },
  rejected: { en: "Rejected", ru: "Брак" },
  countRead: { en: (rows: string) => `${rows} read`, ru: (rows: string) => `прочит. ${rows}` },
  countWritten: { en: (rows: string) => `${rows} written`, ru: (rows: string) => `записано ${rows}` },
  countRejected: { en: (rows: string) => `${rows} bad`, ru: (rows: string) => `брак ${rows}` },
  rows: {
    en: (count: number) => pluralEn(count, "row", "rows"),
    ru: (count: number) => pluralRu(count, "строка", "строки", "строк"),
  },

  choose: { en: "Choose a node or an edge", ru: "Выберите узел или ребро" },
  chooseHint: {
    en: "A node shows its attributes, and an edge its fields.",
    ru: "У узла видны атрибуты, у ребра — поля.",
  },
  nodePlace: {
    en: (id: string, phase: string, line: string) => `Node ${id} of phase ${phase}, at line ${line}.`,
    ru: (id: string, phase: string, line: string) => `Узел ${id}, фаза ${phase}, строка ${line}.`,
  },
  noCounts: {
    en: "It has no counts: a phase runs as one plan, where only text readers and writers are counted.",
    ru: "Счётчиков нет: фаза выполняется единым планом, и считаются только чтение текста и запись.",
  },
  metadata: { en: (id: string) => `Metadata ${id}`, ru: (id: string) => `Метаданные ${id}` },
  noMetadata: { en: "This edge has no metadata", ru: "У этого ребра нет метаданных" },
  fields: { en: "Fields", ru: "Поля" },
  field: { en: "Field", ru: "Поле" },
  type: { en: "Type", ru: "Тип" },
  nullable: { en: "May be null", ru: "Допускает null" },
  yes: { en: "Yes", ru: "Да" },
  no: { en: "No", ru: "Нет" },
});
