import type { Locator, Page } from "@playwright/test";

import { expect, test } from "./support";

const KEPT = `# Kept by the data team
params:
  big: {default: 9007199254740993} # exact
  rate: {default: 1.50}
steps:
  load: {transform: load}
  decide:
    compute: >
      SELECT 1 AS branch
      FROM load
    retries: 3 # it is flaky
  report: {transform: report, after: {step: decide, branch: 1}}
`;
const GRAPH = `<Graph><Global><Metadata id="m"><Record fieldDelimiter="," recordDelimiter="\\n"><Field name="x" type="string"/></Record></Metadata></Global>
<Phase number="0"><Node id="IN" type="DATA_READER" fileURL="\${FILE}"/><Node id="OUT" type="TRASH"/><Edge id="e" fromNode="IN:0" toNode="OUT:0" metadata="m"/></Phase></Graph>`;

test.use({
  setup: {
    shared: true,
    commands: [["run", "+report"]],
    files: {
      "transforms/load.sql": "SELECT 1 AS n",
      "transforms/report.sql": "SELECT n FROM load",
      "graphs/drain.grf": GRAPH,
      "in.csv": "a\n",
      "pipelines/kept.yaml": KEPT,
      "pipelines/faulty.yaml": KEPT,
      "pipelines/shared.yaml": KEPT,
      "pipelines/broken.yaml": "steps:\n  load: {transform: load\n",
    },
  },
});

const step = (page: Page, name: string): Locator => page.locator(`.react-flow__node[data-id="${name}"]`);
const button = (page: Page, name: string): Locator => page.getByRole("button", { name, exact: true });
const field = (page: Page, name: string): Locator => page.getByLabel(name, { exact: true });

async function save(page: Page): Promise<void> {
  await button(page, "Save").click();
  await expect(page).toHaveURL(/\/pipelines\/\d+$/);
}

test("a new pipeline is drawn with the pointer", async ({ page, open, project }) => {
  await open("/pipelines/new");
  const pane = page.locator(".react-flow__pane");
  await button(page, "Add Compute step").dragTo(pane, { targetPosition: { x: 140, y: 200 } });
  await field(page, "Query").fill("SELECT {{size}} AS branch");
  await page.getByRole("searchbox").fill("loa");
  await expect(button(page, "Add report")).toHaveCount(0);
  await button(page, "Add load").dragTo(pane, { targetPosition: { x: 480, y: 300 } });
  await step(page, "compute").locator(".source").dragTo(step(page, "load").locator(".target"), { steps: 3 });
  await field(page, "Branch codes").pressSequentially("1, 2");
  await step(page, "load").dragTo(pane, { targetPosition: { x: 480, y: 400 }, steps: 50 });

  await button(page, "Save").click();
  await expect(field(page, "Name")).toBeFocused();
  await page.keyboard.type("drawn");
  await field(page, "Schedule").fill("0 0 1 6 *");
  await expect(page.getByRole("list", { name: /Next runs/ }).getByRole("listitem")).toHaveCount(3);
  await button(page, "Add parameter").click();
  await field(page, "Parameter name").fill("size");
  await page.keyboard.press("Enter");
  await field(page, "Type").selectOption("Number");
  await field(page, "Default").fill("2");
  await save(page);

  const file = await project.read("pipelines/drawn.yaml");
  expect(file).toContain("schedule: 0 0 1 6 *\nparams:\n  size: {type: number, default: 2}\n");
  expect(file).toContain("position: [50, 168]");
  expect(file).toMatch(
    /load: \{transform: load, position: \[3\d0, 3\d0\], after: \{step: compute, branch: \[1, 2\]\}\}/,
  );
});

test("the keyboard adds, connects, moves and removes, and a cycle shows at once", async ({ page, open, project }) => {
  await open("/pipelines/new");
  await field(page, "Name").fill("typed");
  for (const name of ["load", "report", "Compute step", "drain"]) await button(page, `Add ${name}`).press("Enter");
  await button(page, "Add parameter").press("Enter");
  await field(page, "Parameter name").fill("FILE");
  await field(page, "Value").fill("in.csv");

  await step(page, "load").press("c");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await step(page, "report").press("c");
  await step(page, "load").press("Enter");
  const back = field(page, "Manual edge from report to load, cycle");
  await back.focus();
  await expect(page.getByText("The edge from report is part of a cycle.")).toBeVisible();
  await page.keyboard.press("Delete");
  await expect(back).toHaveCount(0);

  await step(page, "compute").press("Delete");
  await page.keyboard.press("Control+z");
  await step(page, "compute").press("Delete");
  await step(page, "load").press("Enter");
  await page.keyboard.press("ArrowDown");
  await save(page);
  const file = await project.read("pipelines/typed.yaml");
  expect(file).toContain("load: {transform: load, position: [0, 10]}");
  expect(file).toContain("report: {transform: report, position: [260, 0], after: load}");
  expect(file).toContain("params: {FILE: in.csv}");
  expect(file).not.toContain("compute");
});

test("a save changes only what was edited, and auto-layout adds positions", async ({ page, open, project }) => {
  await open("/pipelines/kept/edit");
  await step(page, "decide").click();
  await field(page, "Retries").clear();
  await field(page, "Retries").fill("5");
  await save(page);
  const edited = KEPT.replace("retries: 3", "retries: 5");
  expect(await project.read("pipelines/kept.yaml")).toBe(edited);

  await page.getByRole("link", { name: "Edit", exact: true }).click();
  await button(page, "Auto-layout").click();
  await step(page, "decide").click();
  await field(page, "Step name").fill("LOAD");
  await expect(page.getByText("This name is taken.")).toBeVisible();
  await field(page, "Step name").fill("ask");
  await page.keyboard.press("Control+s");
  await expect(page.getByRole("link", { name: "Edit", exact: true })).toBeVisible();
  const file = await project.read("pipelines/kept.yaml");
  expect(file.match(/position/g)).toHaveLength(3);
  expect(file.replace(/(,|\n +) ?position: \[\d+, \d+\]/g, "")).toBe(edited.replaceAll("decide", "ask"));
});

test("the server's errors stand beside their fields until those are edited", async ({ page, open }) => {
  await open("/pipelines/faulty/edit");
  await step(page, "report").click();
  await field(page, "Branch codes of decide").fill("-1");
  await expect(page.getByText("A branch code is a whole number of 0 or more, not “-1”.")).toBeVisible();
  await button(page, "Undo").click();
  await expect(field(page, "Branch codes of decide")).toHaveValue("1");

  // Without the checks between edits, only an edit can clear an error.
  await page.route("**/api/drafts/**", () => undefined);
  await field(page, "Timeout").fill("soon");
  await field(page, "Retry delay").fill("later");
  await button(page, "Pipeline settings").click();
  await field(page, "Schedule").fill("003**?");
  await button(page, "Save").click();
  await expect(field(page, "Schedule")).toBeFocused();
  await expect(field(page, "Schedule")).toHaveAccessibleDescription(/cannot be used/);
  const problems = page.getByRole("region", { name: "Problems" });
  await expect(problems).toContainText("Not saved");
  await expect(problems).not.toContainText("cannot be used");
  await problems.getByRole("button", { name: "report" }).click();
  await expect(field(page, "Timeout")).toHaveAccessibleDescription(/not `soon`/);
  await field(page, "Timeout").fill("1 hour");
  await expect(field(page, "Timeout")).not.toHaveAttribute("aria-invalid");
  await expect(field(page, "Retry delay")).toHaveAttribute("aria-invalid");

  await page.unrouteAll({ behavior: "ignoreErrors" });
  await page.getByRole("tab", { name: "YAML" }).click();
  await field(page, "YAML").fill(`colour: red\n${KEPT}`);
  await page.getByRole("tab", { name: "Diagram" }).click();
  await expect(problems).toContainText("unknown field `colour`");
});

test("neither a conflict nor a link loses the work", async ({ page, open, project }) => {
  await open("/pipelines/shared/edit");
  await field(page, "Description").first().fill("Mine");
  await page.getByRole("link", { name: "Cancel" }).click();
  await page.getByRole("dialog", { name: "Leave without saving?" }).getByRole("button", { name: "Cancel" }).click();

  await project.write("pipelines/shared.yaml", `description: Theirs\n${KEPT}`);
  await button(page, "Save").click();
  await expect(field(page, "Their version").last()).toContainText("description: Theirs");
  await button(page, "Take theirs").click();
  await expect(field(page, "Description").first()).toHaveValue("Theirs");
  await button(page, "Undo").click();
  await expect(field(page, "Description").first()).toHaveValue("Mine");

  await project.write("pipelines/shared.yaml", `description: Theirs again\n${KEPT}`);
  await page.keyboard.press("Control+s");
  await button(page, "Overwrite with mine").click();
  await expect(page).toHaveURL(/\/pipelines\/\d+$/);
  expect(await project.read("pipelines/shared.yaml")).toContain("description: Mine");
});

test("a file that does not parse is corrected as text", async ({ page, open }) => {
  await open("/pipelines/broken");
  await expect(page.getByText("The file cannot be drawn")).toBeVisible();
  await page.getByRole("link", { name: "Edit", exact: true }).click();
  await expect(page.getByRole("region", { name: "Problems" })).toContainText(/Line \d/);
  await field(page, "YAML").fill("steps:\n  load: {transform: load}\n");
  await expect(page.getByText("No problems found")).toBeVisible();
  await save(page);
  await expect(step(page, "load")).toBeVisible();
});

test("an analyst is offered no graphs, and makes a pipeline of their own", async ({ page, open }) => {
  await open("/pipelines/new", "analyst");
  await expect(page.getByRole("group", { name: "Transforms" })).toContainText("None");
  await expect(page.getByRole("group", { name: "Graphs" })).toHaveCount(0);
  await field(page, "Name").fill("own");
  await button(page, "Add Compute step").click();
  await save(page);
  await button(page, "Run").click();
  await expect(field(page, "compute: Success")).toBeVisible();
});

test("an unsaved pipeline shows its found edges, and a query completes tables", async ({ page, open }) => {
  await open("/pipelines/new");
  for (const name of ["load", "report", "Compute step"]) await button(page, `Add ${name}`).click();
  await expect(field(page, "Found edge from load to report")).toBeAttached();
  await field(page, "Query").fill("SELECT 1 FROM ");
  await page.keyboard.type("repo");
  await expect(page.getByRole("listbox").getByRole("option", { name: "report" })).toBeVisible();
});

test("a compute step is given one of the project's connections", async ({ page, open }) => {
  await page.route("**/api/schema*", (route) => route.fulfill({ json: { connections: ["shop"], tables: [] } }));
  await open("/pipelines/new");
  await button(page, "Add Compute step").click();
  await field(page, "Connection").selectOption("shop");
  await page.getByRole("tab", { name: "YAML" }).click();
  await expect(field(page, "YAML")).toContainText("connection: shop");
});
