import type { Locator, Page } from "@playwright/test";

import { expect, NARROW, test, type User } from "./support";

test.use({ setup: { shared: true } });

function sections(page: Page): Locator {
  return page.getByRole("navigation", { name: "Sections" }).getByRole("link");
}

async function signIn(page: Page, { name, password }: User): Promise<void> {
  await page.getByLabel("User name").fill(name);
  await page.getByLabel("Password").fill(password);
  await page.getByRole("button", { name: "Sign in" }).click();
}

async function choose(page: Page, menu: string, item: string): Promise<void> {
  await page.getByRole("button", { name: menu, exact: true }).click();
  await page.getByRole("menuitemradio", { name: item }).click();
}

test("a password opens the address that was asked for, and sets no cookie", async ({ page, project, context }) => {
  await page.goto("pipelines?search=night");
  await expect(page).toHaveTitle("Sign in · Lineal");
  await signIn(page, await project.user("ann", "analyst"));
  await expect(page).toHaveTitle("Pipelines · Lineal");
  await expect(page).toHaveURL(/\/pipelines\?search=night$/);
  await page.reload();
  await expect(page).toHaveTitle("Pipelines · Lineal");
  expect(await context.cookies()).toEqual([]);
});

test("a wrong password is refused", async ({ page, project }) => {
  await page.goto("./");
  await signIn(page, { ...(await project.user("ann", "analyst")), password: "a guess" });
  await expect(page.getByRole("alert")).toHaveText("The user name or the password is wrong.");
});

test("a key signs in, unless it is wrong", async ({ page, project }) => {
  await page.goto("./");
  await page.getByRole("tab", { name: "API key" }).click();
  await page.getByLabel("API key").fill("не ключ");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toHaveText("This key is wrong or revoked.");
  await page.getByLabel("API key").fill(` ${await project.keyOf("admin")} `);
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(/\/data-architect\/lineage$/);
});

test("signing out ends the token", async ({ page, project }) => {
  await page.goto("./");
  await signIn(page, await project.user("ann", "analyst"));
  await expect(sections(page).first()).toBeVisible();
  const token = await page.evaluate(() => localStorage.getItem("lineal.credential") ?? "");
  await page.getByRole("button", { name: "Sign out" }).click();
  await expect(() => expect(project.api("GET", "/session", undefined, token)).rejects.toThrow("401")).toPass();
  await page.reload();
  await expect(page.getByRole("heading", { name: "Sign in to Lineal" })).toBeVisible();
});

test("a revoked key leads to signing in, and then back", async ({ page, project, open }) => {
  const user = await project.user("boris", "analyst");
  await open("models", user);
  await expect(page).toHaveTitle("Models · Lineal");
  await project.api("DELETE", `/keys/${user.key.slice(0, 15)}`);
  await page.reload();
  await signIn(page, user);
  await expect(page).toHaveTitle("Models · Lineal");
});

test("unsaved work waits for its own user when a sign-in ends, and signing out asks", async ({ page, project }) => {
  const editor = page.getByRole("textbox", { name: "Text of the file" });
  const [ann, carl] = [await project.user("ann", "analyst"), await project.user("carl", "analyst")];
  async function editUntilSignedOut(text: string): Promise<void> {
    await editor.fill(text);
    await project.api("DELETE", "/session", undefined, await page.evaluate(() => localStorage["lineal.credential"]));
    await page.keyboard.type(" ");
    await expect(page.getByText("return to your unsaved changes")).toBeVisible();
    await expect(editor).toBeHidden();
  }
  await project.api("POST", "/transforms", { name: "hers", text: "SELECT 1 AS one" }, ann.key);
  await page.goto("transforms/hers");
  await signIn(page, ann);
  await editUntilSignedOut("SELECT 2 AS two");
  await signIn(page, ann);
  await expect(page).toHaveTitle("hers · Lineal");
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByRole("dialog", { name: "Leave without saving?" }).getByRole("button", { name: "Cancel" }).click();
  await page.getByRole("button", { name: "Save", exact: true }).click();
  await expect.poll(() => project.read("transforms/hers.sql")).toContain("SELECT 2 AS two");

  await editUntilSignedOut("SELECT 3 AS three");
  await signIn(page, carl);
  await expect(page.locator("[data-state=failed]")).toBeVisible();
  await expect(page.locator("body")).not.toContainText("SELECT");
});

test("the theme follows the system until one is chosen", async ({ page, open }) => {
  await open("sql");
  await expect(page.locator("html")).toHaveCSS("color-scheme", "light");
  await page.emulateMedia({ colorScheme: "dark" });
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
  await choose(page, "Theme", "Light");
  await page.reload();
  await expect(page.locator("html")).toHaveCSS("color-scheme", "light");
});

test.describe("in a Russian browser", () => {
  test.use({ locale: "ru-RU" });

  test("the page is Russian until English is chosen", async ({ page, open }) => {
    await open("pipelines");
    await expect(page).toHaveTitle("Конвейеры · Lineal");
    await expect(page.locator("html")).toHaveAttribute("lang", "ru");
    await choose(page, "Язык", "English");
    await page.reload();
    await expect(page).toHaveTitle("Pipelines · Lineal");
    await expect(page.locator("html")).toHaveAttribute("lang", "en");
  });
});

test("each role gets its own sections", async ({ page, open }) => {
  const ofAnalyst = ["Lineage", "Dependencies", "SQL", "Schema", "Transforms", "Models", "Pipelines"];
  await open("", "reader");
  await expect(page).toHaveURL(/\/sql$/);
  await expect(sections(page)).toHaveText(["SQL", "Schema"]);
  await open("vault", "analyst");
  await expect(page.getByText("This section is closed to your role")).toBeVisible();
  await expect(sections(page)).toHaveText(ofAnalyst);
  await open("");
  await expect(sections(page)).toHaveText([...ofAnalyst, "Graphs", "Flows", "Vault"]);
  for (const link of await sections(page).all()) {
    await link.click();
    await expect(link).toHaveAttribute("aria-current", "page");
    await expect(page.getByRole("heading", { level: 1 })).toBeVisible();
  }
});

test("an unknown address says so", async ({ page, open }) => {
  await open("nowhere");
  await expect(page).toHaveTitle("Page not found · Lineal");
  await page.getByRole("link", { name: "Go to the start" }).click();
  await expect(page).toHaveURL(/\/lineage$/);
});

test("on a narrow screen, the navigation is behind a button", async ({ page, open }) => {
  await page.setViewportSize(NARROW);
  await open("sql");
  const button = page.getByRole("button", { name: "Open navigation" });
  await button.click();
  await page.keyboard.press("Escape");
  await expect(button).toBeFocused();
  await button.click();
  await sections(page).getByText("Pipelines").click();
  await expect(page).toHaveTitle("Pipelines · Lineal");
  await expect(sections(page)).toHaveCount(0);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(NARROW.width);
});
