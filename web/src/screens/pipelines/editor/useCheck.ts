import { useEffect, useState } from "react";

import { api, type Definition, type ErrorDetail, errorDetails, isAbort, type PipelineEdge } from "../../../api";

const PAUSE_MS = 500;
/** Lets the steps be checked before the pipeline has a name. */
const STAND_IN = "unnamed-draft";

interface Verdict {
  /** The name and the text that it is about. */
  about?: string;
  faults: ErrorDetail[];
  /** An error that says nothing of the text, such as the network's. */
  failure?: unknown;
  warnings: string[];
}

const UNCHECKED: Verdict = { faults: [], warnings: [] };

export interface Check extends Verdict {
  isCurrent: boolean;
  /** Of the last text that passed. */
  edges: PipelineEdge[] | null | undefined;
  /** Takes the error of a save. */
  refuse: (error: unknown) => void;
  /** Drops the faults of a field, of its parts, and of what it is a part of. */
  forget: (field: string) => void;
}

function refusal(about: string, error: unknown): Verdict {
  const faults = errorDetails(error);
  return { about, faults, failure: faults.length === 0 ? error : undefined, warnings: [] };
}

function areRelated(one: string, other: string): boolean {
  return `${one}.`.startsWith(`${other}.`) || `${other}.`.startsWith(`${one}.`);
}

/** What the server says of a draft, which it is asked after each pause in the editing. */
export function useCheck(saved: Definition | undefined, name: string, text: string): Check {
  const [verdict, setVerdict] = useState(UNCHECKED);
  const [edges, setEdges] = useState(saved?.edges);
  const [about, replaces] = [`${name}\n${text}`, saved?.id.toString()];

  useEffect(() => {
    if (text === "") return;
    const stop = new AbortController();
    const timer = setTimeout(() => {
      const draft = { replaces, name: name || STAND_IN, text };
      api
        .post<{ warnings: string[]; edges?: PipelineEdge[] }>("/drafts/pipelines/check", draft, { signal: stop.signal })
        .then(
          ({ warnings, edges }) => {
            setVerdict({ about, faults: [], warnings });
            if (edges) setEdges(edges);
          },
          (error: unknown) => isAbort(error) || setVerdict(refusal(about, error)),
        );
    }, PAUSE_MS);
    return () => {
      clearTimeout(timer);
      stop.abort();
    };
  }, [about, name, replaces, text]);

  return {
    ...(text === "" && verdict.about !== about ? UNCHECKED : verdict),
    isCurrent: verdict.about === about,
    edges,
    refuse: (error) => setVerdict(refusal(about, error)),
    forget: (field) =>
      setVerdict((old) => ({ ...old, faults: old.faults.filter((fault) => !areRelated(fault.field ?? "", field)) })),
  };
}
