import { defineTexts } from "../../i18n";

export const texts = defineTexts({
  controls: { en: "View controls", ru: "Управление видом" },
  zoomIn: { en: "Zoom in", ru: "Приблизить" },
  zoomOut: { en: "Zoom out", ru: "Отдалить" },
  fit: { en: "Fit to view", ru: "Показать всё" },
  minimap: { en: "Minimap", ru: "Мини-карта" },
  port: { en: "Port", ru: "Порт" },
  nodeHelp: {
    en: "Press Enter to select this node, and Escape to let it go.",
    ru: "Enter выбирает узел, Escape снимает выбор.",
  },
  edgeHelp: {
    en: "Press Enter to select this edge, and Escape to let it go.",
    ru: "Enter выбирает связь, Escape снимает выбор.",
  },
  moved: {
    en: (x: number, y: number) => `The node is at ${x}, ${y}.`,
    ru: (x: number, y: number) => `Узел в точке ${x}, ${y}.`,
  },
});
