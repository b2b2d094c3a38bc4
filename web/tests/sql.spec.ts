import { readFile } from "node:fs/promises";

import type { Locator, Page } from "@playwright/test";

import { expect, test } from "./support";

test.use({
  setup: {
    shared: true,
    files: { "transforms/copied.sql": "FROM orders" },
    commands: [["sql", `CREATE TABLE orders AS SELECT 1 AS id, 120.50 AS total, 'Ada' AS "Full Name"`]],
  },
});

function editor(page: Page): Locator {
  return page.getByRole("textbox", { name: "Query" });
}

function cells(page: Page): Locator {
  return page.getByRole("table", { name: "Result" }).getByRole("cell");
}

async function run(page: Page, text: string): Promise<void> {
  await editor(page).press("Control+a");
  await page.keyboard.insertText(text);
  await page.keyboard.press("Control+Enter");
}

async function downloaded(page: Page, format: string): Promise<string> {
  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: "Download" }).click();
  await page.getByRole("menuitem", { name: format }).click();
  return readFile(await (await download).path(), "utf8");
}

function statementsSent(page: Page): string[] {
  const sent: string[] = [];
  page.on("request", (request) => request.url().endsWith("/api/sql") && sent.push(request.postData() ?? ""));
  return sent;
}

test("a reader builds a query from the side list and completion, and sees its lineage", async ({ page, open }) => {
  await open("sql", "reader");
  await page.getByLabel("Find a table or a column").fill("full");
  await editor(page).pressSequentially("SELECT ");
  await page.getByRole("button", { name: "Full Name" }).click();
  await page.keyboard.type(" FROM ");
  await page.getByRole("button", { name: "Insert orders" }).click();
  await page.keyboard.type(" WHERE tot");
  await page.getByRole("option", { name: /^total/ }).click();
  await page.keyboard.type(" > 1");
  await page.keyboard.press("Control+Enter");
  await expect(cells(page)).toHaveText(["Ada"]);
  await page.getByRole("tab", { name: "Lineage" }).click();
  const filter = page.getByRole("row", { name: "Filter" });
  await expect(filter).toContainText("orders.total");
  await expect(filter.getByRole("link")).toHaveCount(0);

  await open("sql", "analyst");
  await run(page, "SELECT id FROM orders WHERE total > 1");
  await page.getByRole("tab", { name: "Lineage" }).click();
  await expect(filter.getByRole("link")).toHaveAttribute("href", /lineage\?root=orders&column=total$/);
});

test("a script runs in turn until an error, which is marked, and a selection runs alone", async ({ page, open }) => {
  await open("sql");
  await run(
    page,
    `CREATE TABLE notes (note TEXT); -- a comment; it's long
INSERT INTO notes /* ; /* ; */ ; */ VALUES ('a;''b'), ($$c;d$$);
SELECT '😀' AS ";"; SELECT nope FROM notes;
SELECT count(*) FROM notes`,
  );
  await expect(page.getByRole("alert")).toContainText("unknown column `nope`");
  await expect(page.locator(".cm-lintRange-error")).toHaveText("nope");
  await expect(page.getByText("stopped at statement 4 of 5")).toBeVisible();
  await expect(page.getByRole("button", { name: "notes", exact: true })).toBeVisible();
  await page.getByLabel("Statement").selectOption({ index: 1 });
  await expect(page.getByText("2 rows written.")).toBeVisible();
  await editor(page).press("Shift+Home");
  await page.keyboard.press("Control+Enter");
  await expect(cells(page)).toHaveText(["2"]);
});

test("a download keeps every digit, and runs nothing that writes again", async ({ page, open }) => {
  const sent = statementsSent(page);
  await open("sql");
  await run(
    page,
    `SELECT 9007199254740993 AS big, -1.50 AS cents, '=1+1' AS formula, 'a,"b"' AS text, '' AS blank, NULL AS none`,
  );
  await expect(cells(page).first()).toHaveText("9007199254740993");
  expect(await downloaded(page, "CSV")).toBe(
    `\uFEFFbig,cents,formula,text,blank,none\r\n9007199254740993,-1.50,'=1+1,"a,""b""","",\r\n`,
  );
  expect(await downloaded(page, "JSON")).toContain(`{"big":9007199254740993,"cents":-1.50,"formula":"=1+1",`);
  await run(page, "RUN TRANSFORM copied");
  await expect(cells(page).first()).toHaveText("copied");
  expect(await downloaded(page, "CSV")).toContain("copied,success,1");
  await page.getByRole("tab", { name: "Lineage" }).click();
  await expect(page.getByText("Run a query to see where")).toBeVisible();
  expect(sent).toHaveLength(2);
});

test("a download keeps the order of the columns, and marks only text", async ({ page, open }) => {
  await open("sql");
  await run(page, `SELECT '-a' AS name, CAST('-inf' AS DOUBLE) AS "2026", INTERVAL '-1 day' AS "1"`);
  await expect(cells(page).first()).toHaveText("-a");
  expect(await downloaded(page, "CSV")).toMatch(/name,2026,1\r\n'-a,-Infinity,[^']+$/);
  expect(await downloaded(page, "JSON")).toContain(`{"name":"-a","2026":"-Infinity","1":`);
});

test("a query from a link puts the one that was being written among the recent", async ({ page, open }) => {
  await open("sql");
  await editor(page).fill("SELECT 'half done'");
  await page.goto("sql?query=SELECT+1");
  await expect(editor(page)).toHaveText("SELECT 1");
  await run(page, "SELECT 2");
  await page.getByRole("tab", { name: "Recent" }).click();
  await page.getByRole("button", { name: "half done" }).click();
  await expect(editor(page)).toHaveText("SELECT 'half done'");
});

test("a long result is cut short and says so, but its download is whole", async ({ page, open }) => {
  await open("sql");
  await run(page, "SELECT value FROM range(12000) ORDER BY value");
  await expect(page.getByText("Only the first 10,000 rows are shown")).toBeVisible();
  await page.getByRole("table", { name: "Result" }).press("End");
  await expect(cells(page).last()).toHaveText("9999");
  expect(await cells(page).count()).toBeLessThan(100);
  expect((await downloaded(page, "CSV")).trim().split("\r\n")).toHaveLength(12_001);
});

test("cancelling stops the query on the server", async ({ page, project, open }) => {
  const headers = { "X-API-Key": await project.keyOf("admin") };
  const running = async (): Promise<number> => {
    const metrics = await (await fetch(`${project.url}/api/metrics`, { headers })).text();
    return Number(/^lineal_queries_running (\d+)/m.exec(metrics)?.[1]);
  };
  await open("sql");
  await expect(page.getByRole("button", { name: "orders", exact: true })).toBeVisible();
  const idle = await running();
  await run(page, "SELECT max(md5(CAST(value AS TEXT))) FROM range(100000000000)");
  await expect.poll(running).toBe(idle + 1);
  await page.getByRole("button", { name: "Cancel" }).click();
  await expect(page.getByText("Cancelled.")).toBeVisible();
  await expect.poll(running).toBe(idle);
});

test("the address fills the editor and runs nothing, and each user has their own queries", async ({ page, open }) => {
  const sent = statementsSent(page);
  await open("sql?query=DROP+TABLE+orders");
  await expect(editor(page)).toHaveText("DROP TABLE orders");
  await run(page, "SELECT 41 + 1");
  await expect(cells(page)).toHaveText(["42"]);
  expect(sent).toHaveLength(1);
  await run(page, "SELECT 7");
  await page.reload();
  await expect(editor(page)).toHaveText("SELECT 7");
  await page.getByRole("tab", { name: "Recent" }).click();
  await page.getByRole("button", { name: "SELECT 41 + 1" }).click();
  await page.getByRole("button", { name: "Save as a transform" }).click();
  await expect(page.getByRole("textbox", { name: "Text of the file" })).toHaveText("SELECT 41 + 1");

  await open("sql", "reader");
  await page.getByRole("tab", { name: "Recent" }).click();
  await expect(page.getByText("No queries yet")).toBeVisible();
  await expect(editor(page)).not.toContainText("41");
});
