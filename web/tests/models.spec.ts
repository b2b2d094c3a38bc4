import { expect, test } from "./support";

const MODEL = "objects:\n  - {model_name: orders, type: table}\n";

test.use({
  setup: {
    shared: true,
    files: {
      "models/scripted/model.yaml": MODEL,
      "models/lent/model.yaml": `owner: analyst\n${MODEL}`,
      "models/lent/script.py": "RATE = 2\n",
    },
    commands: [["sql", "CREATE TABLE orders AS SELECT 1 AS id, 120.50 AS total"]],
  },
});

test("a model is written, tried, saved and run", async ({ page, project, open }) => {
  const editor = page.getByRole("textbox", { name: "Text of the file" });
  await open("models");
  await page.getByRole("link", { name: "New model" }).click();
  await page.getByLabel("Name").fill("sales");
  await expect(page.getByText("No errors")).toBeVisible();
  await editor.press("Control+a");
  await page.keyboard.insertText(`${MODEL}sql: SELECT nope FROM orders`);
  await expect(page.locator(".cm-lintRange-error")).toHaveText("nope");
  await editor.press("Control+a");
  await page.keyboard.insertText(`${MODEL}sql: SELECT `);
  await page.keyboard.type("tot");
  await page.getByRole("option", { name: "total" }).click();
  await page.keyboard.insertText(" FROM orders");
  await page.getByLabel("Description").fill("Just totals");
  await page.getByRole("button", { name: "Preview" }).click();
  await expect(page.getByRole("table", { name: "Preview" })).toContainText("120.50");
  await page.getByRole("button", { name: "Create" }).click();
  await page.getByRole("button", { name: "Run", exact: true }).click();
  await expect(page.getByText(/wrote 1 row /)).toBeVisible();
  expect(await project.read("models/sales/model.yaml")).toBe(
    `${MODEL}sql: SELECT total FROM orders\ndescription: Just totals\n`,
  );
  await page.getByRole("tab", { name: "History" }).click();
  await expect(page.getByRole("table", { name: "History of sales" })).toContainText("Success");
});

test("an admin adds a script, meets another's edit, and deletes it", async ({ page, project, open }) => {
  const file = (): Promise<string | null> => project.read("models/scripted/script.py").catch(() => null);
  const script = page.getByRole("textbox", { name: "Script" });
  await open("models/scripted?tab=script");
  await page.getByRole("button", { name: "Add a script" }).click();
  await page.getByRole("button", { name: "Save", exact: true }).click();
  await expect.poll(file).toContain("def after_all");
  await expect(page.getByText("Unsaved changes")).toBeHidden();

  await script.press("Control+End");
  await page.keyboard.insertText("MINE = 1");
  await project.write("models/scripted/script.py", "THEIRS = 1\n");
  await page.keyboard.press("Control+s");
  await expect(page.getByRole("textbox", { name: "Your version" })).toContainText("MINE");
  await page.getByRole("button", { name: "Discard mine" }).click();
  await expect(script).toHaveText("THEIRS = 1");

  await page.getByRole("button", { name: "Delete the script" }).click();
  await page.getByRole("button", { name: "Delete", exact: true }).click();
  await expect(page.getByText("This model has no script")).toBeVisible();
  expect(await file()).toBeNull();
});

test("an analyst reads the script, and has no secrets and no other's model", async ({ page, open }) => {
  await open("models/lent?tab=script", "analyst");
  await expect(page.getByRole("textbox", { name: "Script" })).toHaveAttribute("aria-readonly", "true");
  await expect(page.getByRole("tab")).toHaveText(["Editor", "Script", "History"]);
  await page.goto("models/scripted");
  await expect(page.getByRole("alert")).toContainText("You have no access to this");
});
