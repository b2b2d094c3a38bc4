export interface Vertex {
  rank: number;
  before: Vertex[];
  after: Vertex[];
}

/** Each vertex comes after its predecessors, except where it closes a loop. */
function inOrder(vertices: Vertex[]): Vertex[] {
  const [seen, finished] = [new Set<Vertex>(), [] as Vertex[]];
  for (const start of [...vertices.filter(({ before }) => before.length === 0), ...vertices]) {
    if (seen.has(start)) continue;
    seen.add(start);
    // No recursion, since a chain may be thousands long.
    const stack = [{ vertex: start, rest: start.after.values() }];
    for (let top = stack.at(-1); top; top = stack.at(-1)) {
      const { value: next } = top.rest.next();
      if (!next) {
        finished.push(top.vertex);
        stack.pop();
      } else if (!seen.has(next)) {
        seen.add(next);
        stack.push({ vertex: next, rest: next.after.values() });
      }
    }
  }
  return finished.reverse();
}

/** Puts each vertex to the right of what it reads, and then as near to its readers as adds nothing to the links' length. */
export function assignRanks(vertices: Vertex[]): void {
  const order = inOrder(vertices);
  vertices.forEach((vertex) => (vertex.rank = -1));
  for (const vertex of order) vertex.rank = vertex.before.reduce((least, { rank }) => Math.max(least, rank + 1), 0);
  for (const vertex of order.reverse()) {
    const readers = vertex.after.filter(({ rank }) => rank > vertex.rank);
    if (readers.length === 0 || readers.length < vertex.before.length) continue;
    vertex.rank = readers.reduce((nearest, { rank }) => Math.min(nearest, rank), Infinity) - 1;
  }
}
