import { param } from "../../ui";

export const ADDRESS = {
  connection: param.text(),
  schema: param.text(),
  table: param.text(),
  column: param.text(),
  focus: param.text(),
  outside: param.flag(true),
};

/** Leaves the tables of the last connection or schema behind. */
export const NO_TABLE = { table: "", column: "", focus: "" };
