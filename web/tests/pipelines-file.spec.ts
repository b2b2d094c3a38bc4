import { expect, test } from "@playwright/test";

import { type Edit, rewrite } from "../src/screens/pipelines/file/document";
import { readOutline } from "../src/screens/pipelines/file/outline";
import { addParam, setDefault, setSetting } from "../src/screens/pipelines/file/settingEdits";
import {
  addStep,
  connect,
  disconnect,
  removeStep,
  renameStep,
  setSubject,
} from "../src/screens/pipelines/file/stepEdits";

const FILE = `# Kept by the data team
id: 7
schedule_cron: '0 3 * * *' # at night

params:
  big: {default: 9007199254740993}
  rate: {default: 1.50}
  code: {default: "007"}
steps:
  # First
  010: {transform: a, position: [1e2, 0.50]}
  decide:
    compute: >
      SELECT 1 AS branch
      FROM a
        WHERE true
    after:
  last:
    transform: b
    after:
      - {step: Decide, branch: [0, 1]} # both
      - 010
`;

const CASES: [string, Edit, string, string][] = [
  ["nothing", () => undefined, "", ""],
  ["a schedule by its other name", setSetting("schedule", "*/5 * * * *"), "'0 3 * * *'", '"*/5 * * * *"'],
  ["a new setting", setSetting("retries", "2"), "steps:", "retries: 2\nsteps:"],
  ["the first setting", setSetting("id", ""), "id: 7\n", ""],
  ["a number", setDefault("rate", "number", "2.500"), "1.50", "2.500"],
  ["a text of digits", setDefault("code", "string", "008"), '"007"', '"008"'],
  ["branch codes", connect("decide", "last", ["2"]), "[0, 1]", "2"],
  ["an edge", disconnect("010", "last"), "      - 010\n", ""],
  ["the first edge", connect("010", "decide"), "    after:\n  last", '    after: "010"\n  last'],
];

for (const [what, edit, old, replacement] of CASES) {
  test(`an edit of ${what} leaves the rest of the file as it is`, () => {
    const expected = FILE.replace(old, replacement);
    expect(rewrite(FILE, edit)).toBe(expected);
    expect(rewrite(FILE.replaceAll("\n", "\r\n"), edit)).toBe(expected.replaceAll("\n", "\r\n"));
  });
}

test("edges follow a step that is renamed or removed, in any letter case", () => {
  expect(rewrite(FILE, renameStep("decide", "ask"))).toBe(FILE.replace(/decide/gi, "ask"));
  expect(readOutline(rewrite(FILE, removeStep("decide")))?.steps.at(-1)?.after).toEqual([{ step: "010", codes: [] }]);
});

test("any text reads back as it was typed", () => {
  const texts = [
    "",
    " ",
    "null",
    "~",
    "a: b # c",
    "x ",
    "a\n",
    "\n",
    " \n",
    " a\n\tb\n\n",
    "a\n ",
    "{{p}}",
    "'",
    "- x",
    "é\\",
  ];
  for (const file of [FILE, "steps: {decide: {compute: x}}\n"]) {
    for (const text of texts) {
      const steps = readOutline(rewrite(file, setSubject("decide", "compute", text)))?.steps;
      expect(steps?.find(({ name }) => name === "decide")?.subject).toBe(text);
    }
  }
});

test("a file grows from nothing", () => {
  const edits = [addStep("a", "transform", "a"), setSetting("description", "New"), addParam("day")];
  expect(edits.reduce(rewrite, "")).toBe(
    'description: New\nparams:\n  day: {type: string, default: ""}\nsteps:\n  a: {transform: a}\n',
  );
});

test("a parameter's type is that of its default, and an alias is followed", () => {
  expect(readOutline(FILE)?.params.map(({ type }) => type)).toEqual(["number", "number", "string"]);
  const outline = readOutline("steps:\n  a: &same {compute: x}\n  b: *same\n");
  expect(outline).toMatchObject({ hasAliases: true, steps: [{ subject: "x" }, { subject: "x" }] });
  expect(["steps: [a]", "steps: {a: b}", "a: ["].map(readOutline)).toEqual([null, null, null]);
});
