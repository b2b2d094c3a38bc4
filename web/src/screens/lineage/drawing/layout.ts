// A layered layout that takes milliseconds for a thousand nodes, where Dagre takes many seconds.
import type { XYPosition } from "@xyflow/react";

import { groupBy } from "../graph/graph";
import type { Link } from "../graph/part";
import { assignRanks, type Vertex } from "./ranks";
import { CARD_WIDTH, CROWD } from "./sizes";

const LAYER_GAP = 60;
const ROW_GAP = 22;
const LANE_GAP = 24;
const SWEEPS = 12;

/** A node, or the place at which a long link passes through a layer. */
interface Slot extends Vertex {
  before: Slot[];
  after: Slot[];
  height: number;
  x: number;
  middle: number;
}

export interface Layout {
  positions: Map<string, XYPosition>;
  /** By `pairOf`: where a link enters each of the layers between its ends. */
  passages: Map<string, XYPosition[]>;
  /** The links in the longest chain. */
  depth: number;
}

export function pairOf({ source, target }: Link): string {
  return `${source.node}\n${target.node}`;
}

function slot(height: number, rank = 0): Slot {
  return { rank, before: [], after: [], height, x: 0, middle: 0 };
}

function join(from: Slot, to: Slot): void {
  from.after.push(to);
  to.before.push(from);
}

/** Replaces a link by a chain of slots, one in each layer that it crosses. */
function reserveWay(from: Slot, to: Slot): Slot[] {
  const way = Array.from({ length: to.rank - from.rank - 1 }, (_, step) => slot(0, from.rank + step + 1));
  from.after.splice(from.after.indexOf(to), 1);
  to.before.splice(to.before.indexOf(from), 1);
  [from, ...way].forEach((own, step) => join(own, way[step] ?? to));
  return way;
}

/** Keeps the order, and moves slots from their middles no further than it takes to part them. */
function separate(layer: Slot[]): void {
  const blocks: { sum: number; count: number }[] = [];
  let edge = 0;
  const offsets = layer.map(({ height, middle }) => {
    const offset = edge + height / 2;
    edge += height + ROW_GAP;
    const block = { sum: middle - offset, count: 1 };
    for (let last = blocks.at(-1); last && last.sum / last.count > block.sum / block.count; last = blocks.at(-1)) {
      block.sum += last.sum;
      block.count += last.count;
      blocks.pop();
    }
    blocks.push(block);
    return offset;
  });
  const shifts = blocks.flatMap(({ sum, count }) => Array<number>(count).fill(sum / count));
  layer.forEach((own, place) => (own.middle = (shifts[place] ?? 0) + (offsets[place] ?? 0)));
}

function pull(layer: Slot[], neighboursOf: (slot: Slot) => Slot[]): void {
  for (const own of layer) {
    const neighbours = neighboursOf(own);
    if (neighbours.length > 0) own.middle = neighbours.reduce((sum, { middle }) => sum + middle, 0) / neighbours.length;
  }
  separate(layer.sort((one, other) => one.middle - other.middle));
}

function untangled(slots: Slot[]): Slot[][] {
  const byRank = slots.toSorted((one, other) => one.rank - other.rank);
  const layers = [...groupBy(byRank, ({ rank }) => rank).values()];
  layers.forEach(separate);
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    layers.forEach((layer) => pull(layer, ({ before }) => before));
    layers.toReversed().forEach((layer) => pull(layer, ({ after }) => after));
  }
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    layers.forEach((layer) => pull(layer, ({ before, after }) => [...before, ...after]));
  }
  return layers;
}

/** The sets that no link joins, the largest first. */
function islandsOf(slots: Slot[]): Slot[][] {
  const [left, islands] = [new Set(slots), [] as Slot[][]];
  for (const start of left) {
    const island = new Set([start]);
    for (const own of island) {
      left.delete(own);
      [...own.before, ...own.after].forEach((neighbour) => island.add(neighbour));
    }
    islands.push([...island]);
  }
  return islands.sort((one, other) => other.length - one.length);
}

/** Puts each island under the earlier ones, in the layers where it comes to lie highest. */
function pack(islands: Slot[][][]): void {
  const width = Math.max(Math.ceil(Math.sqrt(islands.length / 2)), ...islands.map((layers) => layers.length));
  const floors = Array<number>(width).fill(0);
  for (const layers of islands) {
    const tops = layers.map((layer) => Math.min(...layer.map(({ middle, height }) => middle - height / 2)));
    const drops = Array.from({ length: width - layers.length + 1 }, (_, first) =>
      Math.max(...tops.map((top, rank) => (floors[first + rank] ?? 0) - top)),
    );
    const drop = Math.min(...drops);
    for (const [rank, layer] of layers.entries()) {
      const column = drops.indexOf(drop) + rank;
      for (const own of layer) {
        own.x = column * (CARD_WIDTH + LAYER_GAP);
        own.middle += drop;
        floors[column] = own.middle + own.height / 2 + 2 * ROW_GAP;
      }
    }
  }
}

/** Deals each tall layer into lanes side by side, so that a crowd has about the shape of a screen. */
function fold(layers: Slot[][], count: number): void {
  const mostRows = Math.ceil(Math.sqrt(count * 3));
  let x = 0;
  for (const layer of layers) {
    const lanes = Math.ceil(layer.length / mostRows);
    const rows = Math.ceil(layer.length / lanes);
    layer.forEach((own, place) => {
      own.x = x + (place % lanes) * (CARD_WIDTH + LANE_GAP);
      own.middle = (Math.floor(place / lanes) - rows / 2) * (own.height + ROW_GAP);
    });
    x += lanes * (CARD_WIDTH + LANE_GAP) + 3 * LAYER_GAP;
  }
}

/** From left to right. In a crowd, the nodes must be of one height, and links get no way of their own. */
export function layOutInLayers(heights: Map<string, number>, links: Link[]): Layout {
  const nodes = new Map([...heights].map(([id, height]) => [id, slot(height)]));
  const pairs = new Map<string, [Slot, Slot]>();
  for (const link of links) {
    const [from, to] = [nodes.get(link.source.node), nodes.get(link.target.node)];
    if (from && to) pairs.set(pairOf(link), [from, to]);
  }
  pairs.forEach(([from, to]) => join(from, to));
  assignRanks([...nodes.values()]);

  const isCrowd = nodes.size > CROWD;
  const long = isCrowd ? [] : [...pairs].filter(([, [from, to]]) => to.rank > from.rank + 1);
  const ways = long.map(([pair, [from, to]]) => [pair, reserveWay(from, to)] as const);
  const slots = [...nodes.values(), ...ways.flatMap(([, way]) => way)];
  if (isCrowd) fold(untangled(slots), nodes.size);
  else pack(islandsOf(slots).map(untangled));

  const corner = ({ x, middle, height }: Slot): XYPosition => ({ x, y: Math.round(middle - height / 2) });
  return {
    positions: new Map([...nodes].map(([id, own]) => [id, corner(own)])),
    passages: new Map(ways.map(([pair, way]) => [pair, way.map(corner)])),
    depth: new Set(slots.map(({ rank }) => rank)).size - 1,
  };
}
