export const KINDS = ["source", "file", "topic", "table", "view", "step", "exposure", "missing"] as const;

export type Kind = (typeof KINDS)[number];

export interface DatasetColumn {
  name: string;
  type: string;
  tags: string[];
  expression?: string;
}

export interface Dataset {
  id: string;
  kind: Kind;
  paths: string[];
  /** The files of the definitions that write it. */
  definitions: string[];
  problem: string | null;
  columns: DatasetColumn[];
  exposure?: Record<"type" | "owner" | "url" | "description", string | null>;
}

/** A missing column stands for the whole dataset. */
export interface Edge {
  source: string;
  source_column: string | null;
  target: string;
  target_column: string | null;
  type: "DIRECT" | "INDIRECT" | null;
  subtype: string | null;
  masking: boolean;
  job: string | null;
}

export interface Export {
  generated_at: string;
  nodes: Dataset[];
  edges: Edge[];
}

/** A column, or a whole dataset. */
export interface Spot {
  node: string;
  column: string | null;
}

export type Way = "upstream" | "downstream";
