import type { ReactNode } from "react";

import { Input, Select, TextArea } from "../../ui";
import type { Param } from "./file/outline";

const BOOLEANS = ["true", "false"].map((value) => ({ value, label: value }));

interface ValueInputProps {
  param: Param;
  value: string;
  onChange: (value: string) => void;
}

/** A number is typed as text, since the browser's own control would round its digits. */
export function ValueInput({ param, value, onChange }: ValueInputProps): ReactNode {
  if (param.type === "boolean") return <Select value={value.toLowerCase()} options={BOOLEANS} onChange={onChange} />;
  const Control = param.default.includes("\n") ? TextArea : Input;
  return <Control value={value} onChange={(event) => onChange(event.target.value)} />;
}
