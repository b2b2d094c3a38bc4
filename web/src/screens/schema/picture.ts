// The picture is drawn anew, since a copy of the page would need styles that the content security policy forbids.
import { boxOf, HEADER_HEIGHT, linesOf, type Positions, rowMiddle, STROKES, TABLE_WIDTH } from "./geometry";
import { type Origin, ORIGINS } from "./model";
import type { ShownTable, View } from "./view";

const MARGIN = 56;
const LEGEND_PITCH = 220;
const FONT = "Helvetica, Arial, sans-serif";
/** What the canvas of every browser can hold. */
const MOST_PIXELS = 16_000_000;
const LONGEST_SIDE = 16_000;

export interface Picture {
  svg: string;
  width: number;
  height: number;
}

type Attributes = Record<string, string | number | undefined>;

/** XML has no way to write most control characters. */
function escaped(text: string): string {
  return text.replace(/\p{Cc}/gu, " ").replace(/[<>&"]/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

function element(name: string, attributes: Attributes, ...children: string[]): string {
  const given = Object.entries(attributes).filter(([, value]) => value !== undefined);
  const written = given.map(([key, value]) => ` ${key}="${escaped(String(value))}"`);
  return `<${name}${written.join("")}>${children.join("")}</${name}>`;
}

function colour(token: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(token).trim();
}

const ruler = document.createElement("canvas").getContext("2d");

function widthOf(text: string, size: number, weight = 400): number {
  if (!ruler) return 0;
  ruler.font = `${weight} ${size}px ${FONT}`;
  return ruler.measureText(text).width;
}

interface Lettering {
  x: number;
  /** Of its middle. */
  y: number;
  size: number;
  room: number;
  token?: string;
  weight?: number;
  anchor?: "end";
}

function label(text: string, { x, y, size, room, token = "--text", weight, anchor }: Lettering): string {
  const letters = [...text];
  let shown = text;
  while (widthOf(shown, size, weight) > room && letters.pop()) shown = `${letters.join("")}…`;
  const font = { "font-size": size, "font-weight": weight, "text-anchor": anchor };
  return element("text", { x, y: y + size * 0.35, fill: colour(token), ...font }, escaped(shown));
}

function stroke(origin: Origin, d: string): string {
  const { colour: token, dashes } = STROKES[origin];
  return element("path", { d, fill: "none", stroke: colour(token), "stroke-width": 1.5, "stroke-dasharray": dashes });
}

function drawTable(table: ShownTable, positions: Positions): string {
  const { x, y, width, height } = boxOf(table, positions);
  const rows = table.columns.flatMap(({ name, type }, row) => {
    const [y, mark] = [rowMiddle(row), table.marks[row] ?? ""];
    const typeRoom = Math.min(widthOf(type, 11), 96);
    return [
      mark &&
        label(mark, { x: 10, y, size: 9, room: 20, weight: 700, token: mark === "PK" ? "--warning" : "--accent" }),
      label(name, { x: 30, y, size: 12.5, room: TABLE_WIDTH - 48 - typeRoom }),
      label(type, { x: width - 10, y, size: 11, room: typeRoom, token: "--text-muted", anchor: "end" }),
    ];
  });
  const border = { stroke: colour("--border-strong"), "stroke-dasharray": table.isOutside ? "4 3" : undefined };
  return element(
    "g",
    { transform: `translate(${x} ${y})` },
    element("rect", { width, height, rx: 8, fill: colour("--surface"), ...border }),
    element("path", { d: `M0 ${HEADER_HEIGHT}h${width}`, stroke: colour("--border") }),
    label(table.label, { x: 10, y: HEADER_HEIGHT / 2, size: 13, room: width - 20, weight: 700 }),
    ...rows,
  );
}

/** In the colours of the present theme. */
export function drawPicture(view: View, positions: Positions, originNames: Record<Origin, string>): Picture {
  const boxes = view.tables.map((table) => boxOf(table, positions));
  const origins = ORIGINS.filter((origin) => view.relationships.some((own) => own.origin === origin));
  const [left, top] = [Math.min(...boxes.map(({ x }) => x)), Math.min(...boxes.map(({ y }) => y))];
  const right = Math.max(left + origins.length * LEGEND_PITCH, ...boxes.map(({ x, width }) => x + width));
  const bottom = Math.max(...boxes.map(({ y, height }) => y + height));
  const [width, height] = [Math.ceil(right - left) + 2 * MARGIN, Math.ceil(bottom - top) + 2 * MARGIN];
  const [x, y] = [left - MARGIN, top - MARGIN];

  const lines = linesOf(view, positions).flatMap(({ relationship: { origin }, curve, arrow }) => [
    stroke(origin, curve),
    element("path", { d: arrow, fill: colour(STROKES[origin].colour) }),
  ]);
  const legend = origins.flatMap((origin, number) => {
    const [x, y] = [left + number * LEGEND_PITCH, bottom + MARGIN / 2];
    const name = label(originNames[origin], { x: x + 36, y, size: 12, room: LEGEND_PITCH - 44, token: "--text-muted" });
    return [stroke(origin, `M${x} ${y}h28`), name];
  });
  const svg = element(
    "svg",
    {
      xmlns: "http://www.w3.org/2000/svg",
      width,
      height,
      viewBox: `${x} ${y} ${width} ${height}`,
      "font-family": FONT,
    },
    element("rect", { x, y, width, height, fill: colour("--bg") }),
    ...lines,
    ...view.tables.map((table) => drawTable(table, positions)),
    ...legend,
  );
  return { svg, width, height };
}

export function asSvg({ svg }: Picture): Blob {
  return new Blob([svg], { type: "image/svg+xml" });
}

/** At twice the size, if a canvas can hold that. */
export async function asPng(picture: Picture): Promise<Blob | null> {
  const { width, height } = picture;
  const scale = Math.min(2, Math.sqrt(MOST_PIXELS / (width * height)), LONGEST_SIDE / Math.max(width, height));
  const image = new Image();
  image.src = URL.createObjectURL(asSvg(picture));
  try {
    await image.decode();
    const canvas = document.createElement("canvas");
    [canvas.width, canvas.height] = [Math.floor(width * scale), Math.floor(height * scale)];
    canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
    return await new Promise((resolve) => canvas.toBlob(resolve, "image/png"));
  } finally {
    URL.revokeObjectURL(image.src);
  }
}
