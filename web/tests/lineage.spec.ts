import { readFile } from "node:fs/promises";

import type { Download, Locator, Page } from "@playwright/test";

import { expect, NARROW, test } from "./support";
import { ORDERS } from "./support/taggedOrders";

const EXPORT = "**/api/content-graph/export*";

function node(page: Page, name: string): Locator {
  return page.getByLabel("Lineage graph").getByRole("button", { name, exact: true });
}

function counts(page: Page): Locator {
  return page.getByRole("status", { name: "Shown" });
}

function details(page: Page): Locator {
  return page.getByRole("complementary", { name: "Details" });
}

async function find(page: Page, text: string): Promise<void> {
  await page.getByRole("combobox", { name: "Find a table or column" }).fill(text);
  await page.keyboard.press("Enter");
}

async function exported(page: Page, item: string): Promise<Download> {
  await page.getByRole("button", { name: "Export" }).click();
  const download = page.waitForEvent("download");
  await page.getByRole("menuitem", { name: item }).click();
  return download;
}

async function exportedNames(page: Page, item: string): Promise<string[]> {
  const text = await readFile(await (await exported(page, item)).path(), "utf8");
  return (JSON.parse(text) as { nodes: { id: string }[] }).nodes.map(({ id }) => id);
}

test.describe("a small project", () => {
  test.use({ setup: { files: ORDERS, shared: true } });

  test("the whole project shows its tags, faults and exposures, and links to them", async ({ page, open }) => {
    await open("/lineage", "analyst");
    await expect(counts(page)).toHaveText("6 nodes · 5 edges · depth 3");
    await expect(node(page, "revenue.customer")).toContainText("#pii");
    await expect(node(page, "faulty")).toContainText("Broken");

    await page.getByRole("button", { name: "1 broken" }).click();
    await page.getByRole("menuitem", { name: "faulty" }).click();
    await expect(details(page).getByRole("alert")).toContainText("<b>nothing</b>");

    await node(page, "exposure:board").click();
    await expect(details(page)).toContainText("finance");
    await expect(details(page)).toContainText("javascript:alert(1)");
    await expect(details(page).getByRole("link")).toHaveText(["Impact"]);

    await node(page, "revenue").click();
    const link = (name: string): Locator => details(page).getByRole("link", { name, exact: true });
    await expect(link("transforms/revenue.sql")).toHaveAttribute("href", /\/transforms\/revenue$/);
    await expect(link("Schema")).toHaveAttribute("href", /\/schema\?table=revenue$/);
    await expect(link("SQL")).toHaveAttribute("href", /\/sql\?query=SELECT.*revenue/);
    await link("Impact").click();
    await expect(page).toHaveURL(/\/dependencies\?root=revenue$/);
  });

  test("a search, a direction and a depth choose the part, which the address keeps", async ({ page, open }) => {
    await open("/lineage");
    await find(page, "ORDERS");
    await expect(counts(page)).toHaveText("5 nodes · 4 edges · depth 2");
    await expect(node(page, "orders")).toHaveAttribute("aria-current", "true");
    await page.getByRole("tab", { name: "Upstream" }).click();
    await page.getByLabel("Depth").selectOption("5");
    await expect(counts(page)).toHaveText("2 nodes · 1 edge · depth 1");
    await page.getByLabel("Depth").selectOption("0");
    await expect(page).toHaveURL(/\?root=orders&direction=upstream&depth=0$/);
    await page.reload();
    await expect(counts(page)).toHaveText("1 node · 0 edges · depth 0");
    await expect(page.getByText("No links found")).toBeVisible();
    await page.getByRole("button", { name: "Whole project" }).click();
    await expect(counts(page)).toContainText("6 nodes");
  });

  test("a column lights up its path, and the expressions are read once", async ({ page, open }) => {
    const requests: string[] = [];
    page.on("request", (request) => request.url().includes("/export") && requests.push(new URL(request.url()).search));
    await open("/lineage");
    await node(page, "revenue").click();
    expect(requests).toEqual([""]);

    await node(page, "revenue.revenue").click();
    const hops = details(page).getByRole("listitem");
    await expect(hops).toHaveText([
      /^raw_orders.total/,
      /abs\(total\)/,
      /sum\(gross\).*aggregation/,
      /^exposure:board/,
    ]);
    await expect(page.locator(".lineage-card-row.is-lit")).toHaveText([/^gross/, /^total/, /^revenue/]);
    await expect(page.locator(".lineage-links-lit path")).toHaveCount(3);

    await page.getByLabel("With filters and joins").click();
    await expect(hops.filter({ hasText: "abs(total)" })).toContainText("filter ← raw_orders.status");
    await node(page, "ids.id").click();
    await expect(details(page).getByRole("heading", { level: 2 })).toHaveText("id");
    expect(requests).toEqual(["", "?expressions=true"]);
  });

  test("an export holds what is shown, or the whole graph", async ({ page, open }) => {
    await open("/lineage?root=orders&column=gross&direction=downstream");
    await expect(counts(page)).toHaveText("3 nodes · 2 edges · depth 2");
    expect(await exportedNames(page, "This part as JSON")).toEqual(["exposure:board", "orders", "revenue"]);
    expect(await exportedNames(page, "Whole graph as JSON")).toHaveLength(6);
    const bundle = await exported(page, "This part as CSV");
    expect(bundle.suggestedFilename()).toMatch(/^lineage-orders\.gross-downstream-[\d-]{10}\.zip$/);
    expect(await readFile(await bundle.path(), "latin1")).toContain("edges.csv");
  });

  test("a failure, an unknown root and an empty graph are told apart", async ({ page, open, project, allowFault }) => {
    allowFault(/ERR_FAILED/);
    await page.route(EXPORT, (route) => route.abort(), { times: 1 });
    await open("/lineage?root=orders&column=nothing");
    await page.getByRole("button", { name: "Try again" }).click();
    await expect(page.getByText("The lineage has no “orders.nothing”")).toBeVisible();
    await open("/lineage", await project.user("outsider", "analyst", ["elsewhere.*"]));
    await expect(page.getByText("No lineage yet")).toBeVisible();
  });

  test("it fits a narrow screen", async ({ page, open }) => {
    await page.setViewportSize(NARROW);
    await open("/lineage?root=revenue.revenue");
    await expect(node(page, "exposure:board")).toBeInViewport();
    await expect(details(page)).toContainText("sum(gross)");
    expect(await page.getByRole("main").evaluate((main) => main.scrollWidth - main.clientWidth)).toBe(0);
  });
});

test.describe("two tables that check each other", () => {
  const checking = (other: string): string =>
    `/* lineal\nchecks:\n  - references: {column: id, table: ${other}, to: id}\n*/\nSELECT id FROM 'ids.csv'`;
  const files = { "ids.csv": "id\n1\n", "transforms/constructor.sql": checking("b") };
  test.use({ setup: { files: { ...files, "transforms/b.sql": checking("constructor") } } });

  test("a loop is drawn", async ({ page, open }) => {
    await open("/lineage");
    await expect(counts(page)).toContainText("3 nodes · 4 edges");
    await expect(node(page, "constructor")).toBeInViewport();
  });
});

test.describe("a thousand tables", () => {
  const query = (number: number): string => `SELECT id FROM ${number < 100 ? "'ids.csv'" : `t${number - 100}`}`;
  const transforms = Array.from({ length: 1000 }, (_, number) => [`transforms/t${number}.sql`, query(number)]);
  test.use({ setup: { files: { "ids.csv": "id\n1\n", ...Object.fromEntries(transforms) } } });

  test("all are shown, and can be clicked and searched", async ({ page, open }) => {
    await open("/lineage");
    await expect(counts(page)).toHaveText("1,001 nodes · 1,000 edges · depth 10", { timeout: 60_000 });
    const drawn = page.locator(".react-flow__node");
    await expect(drawn).toHaveCount(1001);
    await page.getByTitle("t250", { exact: true }).click();
    await expect(details(page).getByRole("heading", { level: 2 })).toHaveText("t250");

    // From near, only what is in sight is rendered, and with its name.
    await page.mouse.wheel(0, -1200);
    await expect(node(page, "t250")).toContainText("t250");
    expect(await drawn.count()).toBeLessThan(300);

    await find(page, "t777");
    await expect(counts(page)).toHaveText("11 nodes · 10 edges · depth 8");
    await expect(node(page, "t977")).toBeInViewport();
  });
});
