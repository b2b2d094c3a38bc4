import { expect, test } from "./support";
import { drawnEdge, drawnNode } from "./support/canvas";
import { withService } from "./support/service";
import { drawnField, SHOP } from "./support/shop";

test.use({ setup: SHOP });

test("a drag adds a relationship once it is confirmed, and it can be removed", async ({ page, open, project }) => {
  const dialog = page.getByRole("dialog");
  await open("/schema", "analyst");
  await drawnField(page, "customers", "id").dragTo(drawnField(page, "orders", "customer_id"), { steps: 4 });
  await expect(dialog).toContainText("orders.customer_id → customers.id");
  await expect(dialog).toContainText("Only metadata");
  await dialog.getByRole("button", { name: "Swap" }).click();
  await expect(dialog).toContainText("customers.id → orders.customer_id");
  await dialog.getByRole("button", { name: "Swap" }).click();
  expect(await project.read("lineal.yaml")).not.toContain("customer_id");
  await dialog.getByRole("button", { name: "Add", exact: true }).click();
  await expect(drawnEdge(page, "orders.customer_id → customers.id: Declared")).toBeAttached();
  expect(await project.read("lineal.yaml")).toMatch(/orders.customer_id: "?customers.id/);

  await drawnField(page, "customers", "id").click();
  await expect(page.getByRole("list", { name: "Relationships" }).getByRole("listitem")).toHaveCount(2);
  await expect(page.getByText("To remove it, edit the transform.")).toBeVisible();
  await page.getByRole("button", { name: /^Remove/ }).click();
  await dialog.getByRole("button", { name: "Remove" }).click();
  await expect(page.getByText("6 tables, 3 relationships")).toBeVisible();
  expect(await project.read("lineal.yaml")).not.toContain("customer_id");
});

test("the keyboard adds one too, and a refusal stays in the dialog", async ({ page, open, project }) => {
  const dialog = page.getByRole("dialog");
  const [from, to] = [
    dialog.getByRole("group", { name: "This field" }),
    dialog.getByRole("group", { name: "Refers to" }),
  ];
  await open("/schema");
  await drawnNode(page, "lines").press("Enter");
  await page.getByRole("button", { name: "Add a relationship from here" }).press("Enter");
  await from.getByLabel("Field").selectOption("order_id");
  await to.getByLabel("Table").selectOption("products");
  await to.getByLabel("Field").selectOption("sku");
  await expect(dialog).toContainText("The types differ");
  await dialog.getByRole("button", { name: "Add", exact: true }).press("Enter");
  await expect(dialog.getByRole("alert")).toContainText("lines.order_id already refers to a column");
  await from.getByLabel("Field").selectOption("sku");
  await dialog.getByRole("button", { name: "Add", exact: true }).press("Enter");
  await expect(dialog).toBeHidden();
  expect(await project.read("lineal.yaml")).toMatch(/lines.sku: "?products.sku/);
});

test("suggestions give their reasons, and only the ticked ones are applied", async ({ page, open, project }) => {
  const dialog = page.getByRole("dialog");
  const suggestions = dialog.getByRole("listitem");
  await open("/schema");
  await page.getByRole("button", { name: "Suggest" }).click();
  await dialog.getByRole("button", { name: "Find suggestions" }).click();
  await expect(suggestions).toHaveText([
    /^orders.customer_id → customers.idConfidence 75%Its name points to that table.*has 30 of its 40 distinct values.$/,
    /^lines.sku → products.sku.*same name.*by chance.$/,
  ]);
  await expect(dialog.getByRole("button", { name: "Apply" })).toBeDisabled();
  await dialog.getByLabel("lines.sku").check();
  await dialog.getByRole("button", { name: "Apply ticked (1)" }).click();
  await expect(drawnEdge(page, "lines.sku → products.sku")).toBeAttached();
  expect(await project.read("lineal.yaml")).not.toContain("customer_id");

  await page.getByRole("button", { name: "Suggest" }).click();
  await expect(suggestions).toHaveCount(0);
  await dialog.getByRole("button", { name: "For the fields of" }).click();
  await dialog.getByRole("checkbox", { name: "lines" }).check();
  await page.keyboard.press("Escape");
  await dialog.getByRole("button", { name: "Find suggestions" }).click();
  await expect(dialog).toContainText("No missing relationships were found");
});

test("an entry that names nothing is a problem, and a wrong connection leaves a way back", async ({
  page,
  open,
  project,
}) => {
  await project.write("lineal.yaml", "relationships:\n  lines.gone: orders.id\n");
  await open("/schema?connection=nowhere");
  await expect(page.locator('[data-state="failed"]')).toContainText("nowhere");
  await page.getByLabel("Connection").selectOption("This project");
  await expect(page.getByText("the relationship of lines.gone")).toBeVisible();
});

test("a database's foreign keys are drawn, and cannot be removed", async ({ page, open, project }) => {
  await withService("postgres", async ({ settings, send }) => {
    await send(`
      CREATE TABLE "Stock" (shop int, item int, PRIMARY KEY (shop, item));
      CREATE TABLE sales (shop int, item int, FOREIGN KEY (shop, item) REFERENCES "Stock")`);
    await project.api("PUT", "/connections/crm", { settings });
    await open("/schema?table=crm.public.Stock&column=item");
    await expect(page.getByLabel("Connection")).toHaveValue("crm");
    await expect(drawnField(page, "crm.public.Stock", "item")).toHaveAttribute("aria-current", "true");
    await expect(drawnEdge(page, "Foreign key")).toHaveCount(2);
    await expect(page.getByText("Only the database can drop it.")).toBeVisible();
    await expect(page.getByRole("button", { name: /^Remove/ })).toHaveCount(0);
  });
});
