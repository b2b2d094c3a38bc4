import type { Locator, Page } from "@playwright/test";

import { expect, test } from "./support";
import { ORDERS } from "./support/taggedOrders";

function rows(page: Page, table: string): Locator {
  return page.getByRole("table", { name: table }).locator("tbody tr");
}

async function previewReplacement(page: Page): Promise<void> {
  await page.getByLabel("Old source").fill("raw_orders");
  await page.getByLabel("New source").fill("data/sales.csv");
  await page.getByLabel("New name of total").fill("amount");
  await page.getByRole("button", { name: "Preview" }).click();
  await expect(page.getByRole("insertion").last()).toContainText("'data/sales.csv'");
}

async function confirmReplacement(page: Page): Promise<void> {
  await page.getByRole("button", { name: "Change 1 file" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Replace" }).click();
}

test.describe("reading", () => {
  test.use({ setup: { files: ORDERS, shared: true } });

  test("the impact of a column lists the chains that `lineal impact` does", async ({ page, open, project }) => {
    await open("/dependencies", "analyst");
    for (const column of ["raw_orders.status", "raw_orders.total"]) {
      await page.getByRole("combobox", { name: "Find a table or column" }).fill(column);
      await page.getByRole("option", { name: column }).click();
      const chains = (await project.lineal("impact", column)).match(/\S+( -> \S+)+/g) ?? [];
      expect(chains.length).toBeGreaterThan(3);
      await expect(rows(page, "Affected").locator("td:last-child")).toHaveText(
        chains.map((chain) => chain.replaceAll("->", "→")),
      );
    }
    await expect(rows(page, "Affected").last()).toContainText("finance");
    await page.getByRole("tab", { name: "Upstream" }).click();
    await expect(page.getByText("It reads nothing within this depth.")).toBeVisible();
  });

  test("a node can be moved here, but not in the lineage", async ({ page, open }) => {
    const node = page.locator('.react-flow__node[data-id="orders"]');
    for (const screen of ["dependencies", "lineage"]) {
      await open(`/${screen}?root=orders`);
      await node.hover({ position: { x: 60, y: 20 } });
      const before = await node.evaluate(({ style }) => style.transform);
      await page.mouse.down();
      await page.mouse.move(700, 400, { steps: 4 });
      await page.mouse.up();
      if (screen === "lineage") expect(await node.evaluate(({ style }) => style.transform)).toBe(before);
      else await expect.poll(() => node.evaluate(({ style }) => style.transform)).not.toBe(before);
    }
  });

  test("an analyst is not offered diagnostics or replacement", async ({ page, open }) => {
    await open("/dependencies?tab=diagnostics", "analyst");
    await expect(page.getByText("This is for administrators")).toBeVisible();
    await page.getByRole("tab", { name: "Impact" }).click();
    await expect(page.getByText("What would a change affect?")).toBeVisible();
    await expect(page.getByRole("tab")).toHaveCount(0);
  });
});

test.describe("changing", () => {
  test.use({ setup: { files: ORDERS } });

  test("diagnostics arrive, stay while they are rebuilt, and lead to their subject", async ({
    page,
    open,
    project,
  }) => {
    await open("/dependencies?tab=diagnostics&kind=broken");
    await expect(rows(page, "Diagnostics")).toHaveText([/^Brokenfaulty/]);

    await project.write("transforms/ids.sql", "SELECT gone FROM orders");
    // The server may be done before it is asked again, so its answer is held at stale.
    await page.route("**/api/content-graph/diagnostics", async (route) =>
      route.fulfill({ json: { ...(await (await route.fetch()).json()), stale: true } }),
    );
    await page.getByRole("button", { name: "Rebuild" }).click();
    await expect(page.getByText("These are the earlier findings.")).toBeVisible();
    await expect(rows(page, "Diagnostics")).toHaveText([/^Brokenfaulty/, /^Brokenids/]);
    await page.unrouteAll({ behavior: "wait" });
    await expect(page.getByText("These are the earlier findings.")).toBeHidden();

    await page.getByRole("link", { name: "ids" }).click();
    await expect(page).toHaveURL(/\/dependencies\?root=ids$/);
  });

  test("a source is replaced only once its preview is confirmed", async ({ page, open, project }) => {
    await open("/dependencies?tab=replace");
    await previewReplacement(page);
    await expect(page.getByRole("figure")).toHaveAccessibleName("transforms/orders.sql");
    await expect(page.getByRole("list", { name: "Skipped" })).toContainText("faulty");

    await page.getByLabel("New name of total").fill("nothing");
    await expect(page.getByRole("button", { name: "Change 1 file" })).toBeHidden();
    await page.keyboard.press("Enter");
    await expect(page.getByRole("alert")).toContainText("there is no column `nothing`");

    await previewReplacement(page);
    const edited = `-- Edited\n${ORDERS["transforms/orders.sql"]}`;
    await project.write("transforms/orders.sql", edited);
    await confirmReplacement(page);
    await expect(page.getByRole("alert")).toContainText("the project has changed since the preview");
    expect(await project.read("transforms/orders.sql")).toBe(edited);

    await previewReplacement(page);
    await confirmReplacement(page);
    await expect(page.getByText("Changed 1 file.")).toBeVisible();
    expect(await project.read("transforms/orders.sql")).toContain("abs(amount) AS gross\nFROM 'data/sales.csv'");
  });
});
