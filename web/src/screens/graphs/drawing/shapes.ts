// What graphs and flows are both drawn with.
import type { Rect, XYPosition } from "@xyflow/react";
import type { LucideIcon } from "lucide-react";

import type { Status } from "../../../api";
import type { Tone } from "../../../ui";

export const BLOCK_SIZE = { width: 172, height: 76 };

export interface Port {
  id: string;
  label?: string;
  isError?: boolean;
}

export interface Count {
  text: string;
  tone?: Tone;
}

export interface Block {
  id: string;
  position: XYPosition;
  title: string;
  subtitle: string;
  icon: LucideIcon;
  tone: Tone;
  /** Stands on its upper edge. */
  tag?: string;
  isFailed?: boolean;
  counts: Count[];
  inputs: Port[];
  outputs: Port[];
}

export interface Wire {
  id: string;
  from: string;
  fromPort: string;
  to: string;
  toPort: string;
  /** For screen readers. */
  name: string;
  label?: string;
  isError?: boolean;
}

/** A frame around blocks. */
export interface Region {
  title: string;
  status?: Status;
  bounds: Rect;
}
