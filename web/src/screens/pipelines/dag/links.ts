import type { PipelineEdge } from "../../../api";
import type { StepOutline } from "../file/outline";

export interface Link {
  id: string;
  source: string;
  target: string;
  codes: string[];
  isFound: boolean;
  /** Its target leads back to its source. */
  isInCycle: boolean;
}

export function linkId(source: string, target: string): string {
  // It becomes a part of an element's id, and must tell `a-b` and `c` from `a` and `b-c`.
  return `${encodeURIComponent(source)}/${encodeURIComponent(target)}`;
}

/** The file's manual edges, and those of the server's found ones that neither repeat nor oppose them. */
export function linksOf(steps: StepOutline[], known: readonly PipelineEdge[] | null | undefined): Link[] {
  const children = new Map(steps.map(({ name }) => [name, [] as string[]]));
  for (const { name, after } of steps) after.forEach(({ step }) => children.get(step)?.push(name));

  function leadsTo(from: string, to: string): boolean {
    const reached = new Set([from]);
    for (const name of reached) children.get(name)?.forEach((child) => reached.add(child));
    return reached.has(to);
  }
  function link(source: string, target: string, codes: string[], isFound: boolean): Link {
    return { id: linkId(source, target), source, target, codes, isFound, isInCycle: leadsTo(target, source) };
  }

  const manual = steps.flatMap(({ name, after }) =>
    after.filter(({ step }) => children.has(step)).map(({ step, codes }) => link(step, name, codes, false)),
  );
  const found = (known ?? [])
    .filter(
      ({ from, to, origin }) => origin === "found" && children.has(to) && children.get(from)?.includes(to) === false,
    )
    .map(({ from, to }) => link(from, to, [], true));
  // Manual edges are drawn last, so that nothing crosses their labels.
  return [...found.filter(({ isInCycle }) => !isInCycle), ...manual];
}
