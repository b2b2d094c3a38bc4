import { expect, test } from "./support";

const STEP = "steps: {one: {compute: SELECT 1 AS x}}\n";
const FILLERS = Array.from({ length: 26 }, (_, number) => [`pipelines/filler_${number + 10}.yaml`, STEP]);

test.use({
  setup: {
    shared: true,
    files: {
      ...Object.fromEntries(FILLERS),
      "pipelines/annual.yaml": `description: <b>Once</b> a year\nschedule: 0 0 1 6 *\n${STEP}`,
      "pipelines/endless.yaml":
        "steps: {count: {compute: SELECT count(*) AS n FROM range(1000000000000) WHERE value % 7 = 9}}",
      "pipelines/zulu.yaml": STEP,
    },
  },
});

test("the address holds the search, the filters, the order and the page", async ({ page, open }) => {
  await open("/pipelines?order=nonsense&page=-1");
  const names = page.locator("tbody td:first-child a");
  await expect(names).toHaveCount(25);
  await expect(page.getByLabel("Order").getByRole("option")).toHaveCount(6);
  await page.getByLabel("Order").selectOption("Name, Z–A");
  await expect(names.first()).toHaveText("zulu");
  await page.getByRole("button", { name: "Next" }).click();
  await page.reload();
  await expect(names).toHaveText(["filler_11", "filler_10", "endless", "annual"]);

  await page.getByLabel("Schedule", { exact: true }).selectOption("Scheduled");
  await expect(page).toHaveURL(/\?order=name_desc&has_schedule=true$/);
  await expect(names).toHaveText(["annual"]);
  await expect(page.getByText("<b>Once</b> a year")).toBeVisible();
  await page.getByRole("searchbox").fill("zulu");
  await expect(page.getByText("No pipeline matches")).toBeVisible();
  await page.goBack();
  await expect(names).toHaveText(["annual"]);
});

test("a row follows a run that someone else starts and cancels", async ({ page, open, project }) => {
  const { run_id } = await project.api<{ run_id: number }>("POST", "/pipelines/endless/run?async=true");
  await open("/pipelines?running=true");
  await expect(page.locator("tbody tr")).toHaveText([/endless.*Running/]);
  await expect(page.getByRole("button", { name: "Run endless" })).toBeDisabled();
  await project.api("POST", `/runs/${run_id}/cancel`);
  await expect(page.getByText("No pipeline matches")).toBeVisible();
});

test("a row runs and deletes its pipeline, whose history stays", async ({ page, open }) => {
  await open("/pipelines?search=zulu");
  await expect(page.locator("tbody tr")).toContainText("Never ran");
  await page.getByRole("button", { name: "Run zulu" }).click();
  await expect(page.locator("tbody tr")).toContainText("Success");

  await page.getByRole("button", { name: "Actions for zulu" }).click();
  await page.getByRole("menuitem", { name: "Delete" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await expect(page.getByText("No pipeline matches")).toBeVisible();
  await page.getByLabel("Deleted").click();
  await page.getByRole("link", { name: "zulu" }).click();
  await expect(page.getByText("This pipeline is deleted.")).toBeVisible();
  await expect(page.locator("tbody tr")).toContainText("Success");
  await expect(page.getByRole("button", { name: "Run", exact: true })).toHaveCount(0);
});
