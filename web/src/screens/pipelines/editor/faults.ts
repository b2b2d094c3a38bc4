// Gives each fault to the field that can correct it.
import type { ErrorDetail } from "../../../api";
import type { Link } from "../dag/links";
import { type Outline, type StepOutline, YAML_NUMBER } from "../file/outline";
import type { Texts as PipelineTexts } from "../texts";
import type { texts } from "./texts";

const SETTINGS = [
  "name",
  "description",
  "schedule",
  "timezone",
  "publish",
  "parallel",
  "retries",
  "retry_delay",
  "timeout",
  "params",
];
const STEP_SETTINGS = ["description", "after", "retries", "retry_delay", "timeout"];

export interface Fault {
  message: string;
  /** Missing if the editor has no field for it. */
  field?: string;
  /** Whose properties hold that field. Without it, the pipeline's settings do. */
  step?: string;
}

export function stepField(step: string, setting?: string): string {
  return setting === undefined ? `steps.${step}` : `steps.${step}.${setting}`;
}

export function isBadCode(code: string): boolean {
  return !/^\d+$/.test(code);
}

function isWithin(field: string, whole: string): boolean {
  return `${field}.`.startsWith(`${whole}.`);
}

function fieldsOf({ name, kind }: StepOutline): string[] {
  const own = kind === "compute" ? [kind, "connection"] : kind === "graph" ? [kind, "params"] : kind ? [kind] : [];
  return [...own, ...STEP_SETTINGS].map((setting) => stepField(name, setting));
}

function placeOf(field: string, { steps, params }: Outline): Omit<Fault, "message"> {
  // A step's name may hold dots, so the longest that fits is meant.
  const step = steps
    .filter(({ name }) => isWithin(field, stepField(name)))
    .sort((a, b) => b.name.length - a.name.length)[0];
  if (step)
    return { step: step.name, field: fieldsOf(step).find((own) => isWithin(field, own)) ?? stepField(step.name) };
  const known = [...params.map(({ name }) => `params.${name}`), ...SETTINGS];
  return { field: known.find((own) => isWithin(field.replace(/^schedule_cron$/, "schedule"), own)) };
}

export function serverFault({ field, message, hint }: ErrorDetail, outline: Outline): Fault {
  const place = placeOf(field ?? "", outline);
  const prefix = `${place.field}: `;
  const short = message.startsWith(prefix) ? message.slice(prefix.length) : message;
  return { ...place, message: hint ? `${short} (${hint})` : short };
}

/** What shows without asking the server. */
export function evidentFaults({ params }: Outline, links: Link[], t: typeof texts.en & PipelineTexts): Fault[] {
  const ofLinks = links.flatMap(({ source, target, codes, isInCycle }) =>
    [...(isInCycle ? [t.inCycle(source)] : []), ...codes.filter(isBadCode).map(t.badCode)].map((message) => ({
      message,
      step: target,
      field: stepField(target, "after"),
    })),
  );
  const misfits = params.filter((param) => param.type === "number" && !YAML_NUMBER.test(param.default));
  return [...misfits.map(({ name }) => ({ message: t.notNumber, field: `params.${name}` })), ...ofLinks];
}
