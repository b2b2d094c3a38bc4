import type { Page } from "@playwright/test";

import { expect, test } from "./support";

const VALUE = "first line of the key\nsecond line";

test.use({
  setup: {
    shared: true,
    files: { "models/sales/model.yaml": "objects: [{model_name: one, type: sql, sql_text: SELECT 1 AS id}]\n" },
  },
});

async function add(page: Page, name: string): Promise<void> {
  await page.getByRole("button", { name: "Add a secret" }).click();
  await page.getByRole("dialog").getByLabel("Name").fill(name);
  await page.getByLabel("Value").fill(VALUE);
  const sent = page.waitForRequest((request) => request.method() === "PUT");
  await page.keyboard.press("Enter");
  expect((await sent).postDataJSON()).toEqual({ value: VALUE });
  await expect(page.getByRole("cell", { name, exact: true })).toBeVisible();
}

test("a secret is set, replaced and deleted, and its value is kept nowhere", async ({ page, project, open }) => {
  const name = "<b>api/key?</b>";
  await open("vault");
  await expect(page.getByText("No secrets yet")).toBeVisible();
  await add(page, name);
  expect(await project.api("GET", "/vault")).toEqual([name]);
  const kept = await page.evaluate(() => JSON.stringify([location.href, localStorage, sessionStorage, history.state]));
  expect(kept + (await page.content())).not.toContain("first line");

  await page.getByRole("button", { name: `Replace ${name}` }).click();
  await expect(page.getByLabel("Value")).toBeEmpty();
  await page.getByLabel("Value").fill("another");
  await page.getByRole("button", { name: "Replace", exact: true }).click();
  await page.getByRole("button", { name: `Delete ${name}` }).click();
  await page.getByRole("button", { name: "Delete", exact: true }).click();
  await expect(page.getByText("No secrets yet")).toBeVisible();
});

test("a model has secrets of its own, and a taken name is pointed out", async ({ page, project, open }) => {
  await open("models/sales?tab=secrets");
  await add(page, "token");
  expect(await project.api("GET", "/vault?model=sales")).toEqual(["token"]);
  expect(await project.api("GET", "/vault")).not.toContain("token");
  await page.getByRole("button", { name: "Add a secret" }).click();
  await page.getByRole("dialog").getByLabel("Name").fill("token");
  await expect(page.getByText("Its value will be replaced")).toBeVisible();
});
