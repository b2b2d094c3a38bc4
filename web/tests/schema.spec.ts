import { readFile } from "node:fs/promises";

import type { Page } from "@playwright/test";

import { expect, NARROW, test } from "./support";
import { boxOf, drawnEdge, drawnNode } from "./support/canvas";
import { drawnField, SHOP } from "./support/shop";

test.use({ setup: { ...SHOP, shared: true } });

const NOTES = "archive.Old <b>& notes";

async function exported(page: Page, format: string): Promise<Buffer> {
  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: "Export" }).click();
  await page.getByRole("menuitem", { name: format }).click();
  return readFile(await (await download).path());
}

test("relationships run from field to field, and tell their origin", async ({ page, open }) => {
  await open("/schema");
  await expect(page.getByText("6 tables, 3 relationships")).toBeVisible();
  await expect(drawnField(page, "orders", "id")).toHaveText(/^PKidbigint$/i);
  await expect(drawnField(page, "lines", "order_id")).toContainText("FK");
  await expect(drawnEdge(page, "buyers.buyer → customers.id: Transform's check")).toBeAttached();

  const tip = await boxOf(drawnEdge(page, "lines.order_id → orders.id: Declared").locator("path").last());
  const key = await boxOf(drawnField(page, "orders", "id"));
  expect(Math.abs(tip.y + tip.height / 2 - (key.y + key.height / 2))).toBeLessThan(2);
  expect(Math.abs(tip.x + tip.width - key.x)).toBeLessThan(3);
});

test("a schema is drawn with or without its neighbours", async ({ page, open }) => {
  await open("/schema");
  await page.getByRole("combobox", { name: "Schema" }).selectOption("archive");
  await expect(page.getByText("2 tables, 1 relationship")).toBeVisible();
  await page.getByLabel("Related tables from elsewhere").click();
  await expect(page.getByText("1 table, 0 relationships")).toBeVisible();
  await expect(drawnNode(page, NOTES)).toBeVisible();
});

test("a table is found and focused", async ({ page, open }) => {
  await open("/schema");
  const search = page.getByRole("combobox", { name: "Find a table or a field" });
  await search.fill("nothing of the kind");
  await expect(page.getByText("Nothing matches")).toBeVisible();
  await search.fill("CUST");
  await expect(page.getByRole("listbox").getByRole("option")).toHaveText([/^customers$/, /^orders.customer_id/]);
  await search.press("Enter");
  await page.getByRole("region", { name: "customers" }).getByRole("button", { name: "Focus" }).click();
  await page.reload();
  await expect(page.getByText("2 tables, 1 relationship")).toBeVisible();
  await page.getByRole("button", { name: "Show all" }).click();
  await expect(page.getByText("6 tables")).toBeVisible();
});

test("a copied link leads to its field, and a wrong one says what is missing", async ({ page, open, context }) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await open("/schema");
  await drawnField(page, NOTES, "Order No").click();
  await page.getByRole("button", { name: "Copy link" }).click();
  await expect(page.getByText("The link is copied")).toBeVisible();
  await page.setViewportSize(NARROW);
  await page.goto(await page.evaluate(() => navigator.clipboard.readText()));
  await expect(drawnField(page, NOTES, "Order No")).toHaveAttribute("aria-current", "true");
  await expect(drawnField(page, NOTES, "Order No")).toBeInViewport({ ratio: 0.99 });

  await open("/schema?table=orders&column=gone");
  await expect(page.getByRole("alert")).toHaveText("The table “orders” has no field “gone”.");
  await open("/schema?table=gone&column=id");
  await expect(page.getByRole("alert")).toContainText("There is no table “gone” here");
});

test("the browser keeps the layout, until auto-layout", async ({ page, open }) => {
  const place = (): Promise<string> => drawnNode(page, "products").evaluate((node) => node.style.transform);
  await open("/schema");
  const arranged = await place();
  const { x, y } = await boxOf(drawnNode(page, "products"));
  await page.mouse.move(x + 60, y + 12);
  await page.mouse.down();
  await page.mouse.move(x + 160, y + 60, { steps: 4 });
  await page.mouse.up();
  const moved = await place();
  expect(moved).not.toBe(arranged);
  await page.reload();
  expect(await place()).toBe(moved);
  await page.getByRole("button", { name: "Auto-layout" }).click();
  await expect.poll(place).toBe(arranged);
});

test("the diagram is exported as SVG and PNG", async ({ page, open }) => {
  await open("/schema");
  const svg = (await exported(page, "SVG")).toString();
  expect(svg).toContain(">archive.Old &#60;b&#62;&#38; notes</text>");
  expect(svg).toContain(">customer_id</text>");
  const png = await exported(page, "PNG");
  expect(png.subarray(1, 4).toString()).toBe("PNG");
  expect(png.readUInt32BE(16)).toBe(2 * Number(/width="(\d+)"/.exec(svg)?.[1]));
});

test("a reader only looks, and only at what is granted", async ({ page, open, project }) => {
  await open("/schema?table=lines", await project.user("rita", "reader", ["public"]));
  await expect(page.getByText("5 tables, 2 relationships")).toBeVisible();
  await expect(page.getByRole("list", { name: "Relationships" })).toContainText("lines.order_id → orders.id");
  await expect(page.getByRole("button", { name: /^(Add|Remove|Suggest)/ })).toHaveCount(0);
  await expect(page.locator(".react-flow__handle.connectable")).toHaveCount(0);
});
