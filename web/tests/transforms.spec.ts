import type { Locator, Page } from "@playwright/test";

import { expect, NARROW, test } from "./support";

const COMMENTED = `-- Kept for the accountants.
/* lineal
# Reviewed in May.
description: Old text # short
checks:
  - not_null: [ id ]
*/
SELECT id, total FROM orders -- all of them
`;
const WITH_PARAMETERS = `/* lineal
params:
  least: {default: 1, description: The smallest id}
  label: {default: none}
*/
SELECT id, '{{label}}' AS label FROM orders WHERE id >= {{least}}
`;
const KEYED = "/* lineal\nmaterialize: incremental\ncursor: id\nlookback: 3\nkey: [id]\n*/\nFROM orders";
const LISTED = Array.from({ length: 27 }, (_, at) => `listed_${String(at).padStart(2, "0")}`);

test.use({
  setup: {
    shared: true,
    files: {
      ...Object.fromEntries(LISTED.map((name) => [`transforms/${name}.sql`, "SELECT 1 AS one"])),
      "transforms/commented.sql": COMMENTED,
      "transforms/chosen.sql": WITH_PARAMETERS,
      "transforms/contested.sql": "SELECT 1 AS first\r\n",
      "transforms/failing.sql": "/* lineal\nchecks: [{not_null: [id]}]\n*/\nSELECT CAST(NULL AS INT) AS id",
      "transforms/growing.sql": "/* lineal materialize: incremental\ncursor: id */ SELECT id FROM arrivals",
      "transforms/keyed.sql": KEYED,
      "transforms/doomed.sql": "SELECT 1 AS one",
      "transforms/reused.sql": "SELECT 1 AS former",
      "transforms/misnamed.sql": "SELECT 1 AS one",
      "transforms/step.sql": "SELECT 1 AS one",
      "pipelines/daily.yaml": "steps:\n  only: {transform: step}\n",
    },
    commands: [
      [
        "sql",
        "CREATE TABLE orders AS SELECT 1 AS id, 120.50 AS total UNION ALL SELECT 2, 80.00; CREATE TABLE arrivals AS SELECT id FROM orders",
      ],
    ],
    serve: ["--no-scheduler"],
  },
});

function editor(page: Page): Locator {
  return page.getByRole("textbox", { name: "Text of the file" });
}

function button(scope: Page | Locator, name: string): Locator {
  return scope.getByRole("button", { name, exact: true });
}

async function rewrite(page: Page, text: string): Promise<void> {
  await editor(page).press("Control+a");
  await page.keyboard.insertText(text);
}

async function choose(page: Page, action: string): Promise<void> {
  await button(page, "More actions").click();
  await page.getByRole("menuitem", { name: action }).click();
}

test("the list is searched, sorted and paged, and the address restores it", async ({ page, open }) => {
  const names = page.getByRole("table", { name: "Transforms" }).locator(".definition-name");
  await open("transforms");
  await page.getByLabel("Search by name").fill("LISTED");
  await expect(page.getByText("1–25 of 27")).toBeVisible();
  await page.getByLabel("Order").selectOption("Name, Z–A");
  await button(page, "Next").click();
  await page.reload();
  await expect(names).toHaveText(["listed_01", "listed_00"]);
  await page.getByLabel("Schedule").selectOption("Scheduled");
  await expect(page.getByText("Nothing matches")).toBeVisible();
  await page.goto("transforms?page=x&sort=y");
  await expect(page.getByLabel("Order")).toHaveValue("nameDescending");
});

test("a row runs, and its history opens under it in pages of ten", async ({ page, project, open }) => {
  await open("transforms?search=listed_05");
  await button(page, "Run listed_05").click();
  await expect(page.getByRole("row", { name: /listed_05/ })).toContainText("Success");
  for (let count = 0; count < 10; count++) await project.api("POST", "/transforms/listed_05/run");
  await button(page, "History of listed_05").click();
  const runs = page.getByRole("table", { name: "History of listed_05" }).getByText("Success");
  await expect(runs).toHaveCount(10);
  await button(page.getByRole("table", { name: "Transforms" }), "Next").click();
  await expect(runs).toHaveCount(1);
  await page.setViewportSize(NARROW);
  await expect(button(page, "More actions")).toBeInViewport({ ratio: 1 });
});

test("an analyst writes one with completion, errors in place and a preview", async ({ page, project, open }) => {
  await open("transforms", "analyst");
  await page.getByRole("link", { name: "New transform" }).click();
  await editor(page).pressSequentially("SELECT totl FROM orde");
  await page.getByRole("option", { name: "orders" }).click();
  await expect(page.locator(".cm-lintRange-error")).toHaveText("totl");
  await expect(page.getByRole("list", { name: "Problems" })).toContainText("unknown column `totl`");
  await button(page, "Line 1").click();
  await page.keyboard.type("2 * total AS ");
  await expect(page.getByText("No errors")).toBeVisible();
  await page.keyboard.press("Control+Enter");
  await expect(page.getByRole("table", { name: "Preview" })).toContainText("241.00");

  await button(page, "Create").click();
  await expect(page.getByText("Give it a name.")).toBeVisible();
  await page.getByLabel("Name").fill("step");
  await expect(page.getByRole("alert")).toContainText("already");
  await page.getByLabel("Name").fill("new");
  await button(page, "Create").click();
  await expect(page).toHaveURL(/\/transforms\/new$/);
  expect(await project.read("transforms/new.sql")).toBe("SELECT 2 * total AS totl FROM orders");
  await button(page, "Run").click();
  await expect(page.getByText(/wrote 2 rows/)).toBeVisible();
  await expect(page.getByRole("main").getByRole("link", { name: "Lineage" })).toHaveAttribute("href", /root=new$/);
});

test("the form edits the header, and leaves its comments alone", async ({ page, project, open }) => {
  const file = (): Promise<string> => project.read("transforms/commented.sql");
  await open("transforms/commented");
  await page.getByLabel("Description").fill("Totals: */ and #1");
  await page.getByLabel("Kept as").selectOption("Incremental table");
  await page.getByLabel("Cursor").fill("id");
  await page.getByLabel("Key").pressSequentially("id, total");
  await page.getByLabel("Target table").fill("mart.totals");
  await page.getByLabel("Schedule").fill("*/15 * * * *");
  await expect(page.getByText(/^Next run/)).toBeVisible();
  await button(page, "Save").click();
  const described = COMMENTED.replace("Old text", String.raw`"Totals: *\/ and #1"`);
  const added = String.raw`materialize: incremental
cursor: id
key: [id, total]
target: mart.totals
schedule: "*\/15 * * * *"
`;
  await expect.poll(file).toBe(described.replace("\n*/", `\n${added}*/`));
  await expect(page.getByText("Unsaved changes")).toBeHidden();

  await page.getByLabel("Kept as").selectOption("Table");
  for (const label of ["Description", "Target table", "Schedule"]) await page.getByLabel(label).clear();
  await page.keyboard.press("Control+s");
  await expect.poll(file).toBe(COMMENTED.replace("description: Old text ", ""));

  await rewrite(page, "/* lineal materialize: view */ SELECT 1");
  await expect(page.getByLabel("Kept as")).toHaveValue("view");
  await page.getByLabel("Kept as").selectOption("Table");
  await expect(editor(page)).toHaveText("SELECT 1");
});

test("the settings of a mode come back with it", async ({ page, open }) => {
  await open("transforms/keyed");
  await page.getByLabel("Kept as").selectOption("view");
  await expect(editor(page)).not.toContainText("cursor");
  await page.getByLabel("Kept as").selectOption("history");
  await expect(editor(page)).toContainText("key: [id]");
  await expect(editor(page)).not.toContainText("cursor");
  await page.getByLabel("Kept as").selectOption("incremental");
  await expect(editor(page)).toContainText(/key: \[id\].*cursor: id.*lookback: 3/);
});

test("a name that has passed to another transform opens that one", async ({ page, project, open }) => {
  await open("transforms/reused");
  await choose(page, "Rename");
  await page.getByRole("dialog").getByLabel("Name").fill("retired");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(/retired$/);
  await project.api("POST", "/transforms", { name: "reused", text: "SELECT 2 AS latter" });
  await page.getByRole("navigation", { name: "Breadcrumbs" }).getByRole("link").click();
  await page.getByLabel("Search by name").fill("reused");
  await page.getByRole("link", { name: "reused", exact: true }).first().click();
  await expect(editor(page)).toHaveText("SELECT 2 AS latter");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("reused");
});

test("saving one that was deleted meanwhile says so, and keeps the text", async ({ page, project, open }) => {
  await open("transforms/doomed");
  await rewrite(page, "SELECT 2 AS mine");
  await project.api("DELETE", "/transforms/doomed");
  await button(page, "Save").click();
  await expect(page.getByText("deleted since you opened it")).toBeVisible();
  await expect(editor(page)).toHaveText("SELECT 2 AS mine");
});

test("a conflict loses no work, and neither does leaving", async ({ page, project, open }) => {
  await open("transforms/contested");
  await rewrite(page, "SELECT 2 AS mine\n");
  await project.write("transforms/contested.sql", "SELECT 3 AS theirs\r\n");
  await button(page, "Save").click();
  await expect(page.getByRole("textbox", { name: "The version on the server" })).toContainText("theirs");
  await button(page, "Keep editing").click();
  await page.getByRole("navigation", { name: "Breadcrumbs" }).getByRole("link").click();
  await button(page.getByRole("dialog", { name: "Leave without saving?" }), "Cancel").click();
  await expect(editor(page)).toContainText("mine");
  await button(page, "Save").click();
  await button(page, "Overwrite with mine").click();
  await expect.poll(() => project.read("transforms/contested.sql")).toBe("SELECT 2 AS mine\r\n");
  await expect(page.getByText("Unsaved changes")).toBeHidden();
});

test("a run takes parameters, or refreshes in full, or says why it failed", async ({ page, project, open }) => {
  const dialog = page.getByRole("dialog");
  await open("transforms/chosen");
  await button(page, "Run").click();
  await dialog.getByLabel("least").fill("many");
  await button(dialog, "Run").click();
  await expect(dialog.getByRole("alert")).toContainText("least");
  await dialog.getByLabel("least").fill("2");
  await dialog.getByLabel("label").fill("it's");
  await page.keyboard.press("Enter");
  await expect(page.getByText(/wrote 1 row /)).toBeVisible();
  expect(await project.api("POST", "/sql", { sql: "FROM chosen" })).toMatchObject({ rows: [{ id: 2, label: "it's" }] });

  await project.api("POST", "/transforms/growing/run");
  await project.api("POST", "/sql", { sql: "DELETE FROM arrivals WHERE id = 1" });
  await page.goto("transforms/growing");
  await choose(page, "Run with options");
  await dialog.getByLabel("Full refresh").check();
  await button(dialog, "Run").click();
  await expect(page.getByText(/wrote 1 row /)).toBeVisible();

  await page.goto("transforms/failing?tab=history");
  await button(page, "Run").click();
  await expect(page.getByRole("alert")).toContainText("not_null");
  await expect(page.getByRole("table", { name: "History of failing" })).toContainText("not_null");
});

test("a long run is stopped", async ({ page, open }) => {
  await open("transforms/listed_06");
  await rewrite(page, "SELECT max(md5(CAST(value AS TEXT))) AS last FROM range(100000000000)");
  await button(page, "Save and run").click();
  await button(page, "Stop").click();
  await expect(page.getByText(/was cancelled/)).toBeVisible();
});

test("one is renamed and deleted, unless a pipeline needs it", async ({ page, project, open }) => {
  await open("transforms/misnamed");
  await choose(page, "Rename");
  await page.getByRole("dialog").getByLabel("Name").fill("2026");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("2026");
  await choose(page, "Delete");
  await button(page.getByRole("dialog"), "Delete").click();
  await expect(page).toHaveURL(/\/transforms$/);
  await expect(project.read("transforms/2026.sql")).rejects.toThrow();

  await page.goto("transforms?search=step");
  await choose(page, "Delete");
  await button(page.getByRole("dialog"), "Delete").click();
  await expect(page.getByRole("alert")).toContainText("a step of these pipelines: daily");
});
