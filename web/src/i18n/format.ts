import { type Language, useLanguage } from "./language";

type Formatter<T> = (value: T | null | undefined) => string;
type Instant = string | number | Date;

/** Each gives a dash for a missing value. Times are in the browser's zone. */
export interface Format {
  number: Formatter<number>;
  /** 1.2K */
  compact: Formatter<number>;
  /** Of a share from 0 to 1. */
  percent: Formatter<number>;
  date: Formatter<Instant>;
  time: Formatter<Instant>;
  dateTime: Formatter<Instant>;
  /** 5 minutes ago */
  relative: Formatter<Instant>;
  /** Of milliseconds. */
  duration: Formatter<number>;
}

const MISSING = "—";
const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const SPANS = [
  ["year", 365 * DAY],
  ["month", 30 * DAY],
  ["day", DAY],
  ["hour", HOUR],
  ["minute", MINUTE],
] as const;

function ofNumber(format: (value: number) => string): Formatter<number> {
  return (value) => (value == null || Number.isNaN(value) ? MISSING : format(value));
}

function ofInstant(format: (time: number) => string): Formatter<Instant> {
  return (value) => ofNumber(format)(value == null ? null : new Date(value).getTime());
}

function duration(language: Language, milliseconds: number): string {
  const part = (unit: string, count: number): string =>
    count.toLocaleString(language, {
      style: "unit",
      unit,
      unitDisplay: language === "en" ? "narrow" : "short",
      maximumFractionDigits: 1,
    });
  if (milliseconds < SECOND) return part("millisecond", Math.round(milliseconds));
  if (milliseconds < MINUTE) return part("second", Math.floor(milliseconds / 100) / 10);
  const minutes = part("minute", Math.floor((milliseconds % HOUR) / MINUTE));
  return milliseconds < HOUR
    ? `${minutes} ${part("second", Math.floor((milliseconds % MINUTE) / SECOND))}`
    : `${part("hour", Math.floor(milliseconds / HOUR))} ${minutes}`;
}

function formatOf(language: Language): Format {
  const numbers = (options?: Intl.NumberFormatOptions): Formatter<number> =>
    ofNumber(new Intl.NumberFormat(language, options).format);
  const times = (options: Intl.DateTimeFormatOptions): Formatter<Instant> =>
    ofInstant(new Intl.DateTimeFormat(language, options).format);
  const relative = new Intl.RelativeTimeFormat(language, { numeric: "auto" });
  return {
    number: numbers(),
    compact: numbers({ notation: "compact" }),
    percent: numbers({ style: "percent" }),
    date: times({ dateStyle: "medium" }),
    time: times({ timeStyle: "medium" }),
    dateTime: times({ dateStyle: language === "en" ? "medium" : "short", timeStyle: "medium" }),
    relative: ofInstant((time) => {
      const ahead = time - Date.now();
      const [unit, span] = SPANS.find(([, span]) => Math.abs(ahead) >= span) ?? (["second", SECOND] as const);
      return relative.format(Math.trunc(ahead / span), unit);
    }),
    duration: ofNumber((milliseconds) => duration(language, milliseconds)),
  };
}

const FORMATS: Record<Language, Format> = { en: formatOf("en"), ru: formatOf("ru") };

export function useFormat(): Format {
  return FORMATS[useLanguage()];
}
