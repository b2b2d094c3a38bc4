const russian = new Intl.PluralRules("ru");

/** The count with its noun: "1,200 rows". */
export function pluralEn(count: number, one: string, other: string): string {
  return `${count.toLocaleString("en")} ${count === 1 ? one : other}`;
}

/** The count with its noun, whose forms are those for 1, 2 and 5. */
export function pluralRu(count: number, one: string, few: string, many: string): string {
  const form = russian.select(count);
  return `${count.toLocaleString("ru")} ${form === "one" ? one : form === "many" ? many : few}`;
}
