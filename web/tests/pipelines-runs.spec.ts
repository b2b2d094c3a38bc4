import { expect, NARROW, test } from "./support";

test.use({
  setup: {
    shared: true,
    files: {
      "transforms/load.sql": "SELECT 1 AS n",
      "transforms/report.sql": "SELECT n FROM load",
      "pipelines/daily.yaml": `id: 5
params:
  size: {default: 1}
  note: {default: plain}
  loud: {default: false}
steps:
  load: {transform: load}
  decide: {compute: "SELECT {{size}} AS size, CASE WHEN {{loud}} THEN 1 ELSE 0 END AS branch FROM load"}
  report: {transform: report, after: {step: decide, branch: 1}}
`,
      "pipelines/fragile.yaml": `id: 6
params: {divisor: {default: 1}}
steps:
  load: {transform: load}
  divide: {compute: "SELECT 10 / (n * {{divisor}}) AS share FROM load"}
`,
      "pipelines/endless.yaml": `steps:
  count: {compute: SELECT count(*) AS n FROM range(1000000000000) WHERE value % 7 = 9}
  later: {compute: SELECT 1 AS x, after: count}
`,
      "pipelines/busy.yaml": "params: {n: {default: 1}}\nsteps: {one: {compute: 'SELECT 1 / {{n}} AS x'}}\n",
    },
  },
});

test("a run takes typed parameters, and the diagram shows its way", async ({ page, open }) => {
  await open("/pipelines/5");
  await expect(page.getByLabel("Found edge from load to decide")).toBeAttached();
  await expect(page.getByLabel("Manual edge from decide to report, branch 1")).toBeAttached();
  await expect(page.getByRole("list", { name: "Legend" })).toContainText("Skipped");

  await page.getByRole("button", { name: "Run", exact: true }).click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("size").fill("many");
  await page.keyboard.press("Enter");
  await expect(dialog.getByLabel("size")).toHaveAccessibleDescription(/Enter a number/);
  await dialog.getByLabel("size").fill("0.12345678901234567");
  await page.keyboard.press("Enter");
  await expect(dialog.getByLabel("size")).toHaveAccessibleDescription(/more than 15 digits/);
  await dialog.getByLabel("size").fill("9007199254740993");
  await dialog.getByLabel("note").fill("12");
  await page.keyboard.press("Enter");

  await expect(page.getByLabel("decide: Success")).toContainText("branch 0");
  await page.getByLabel("report: Skipped").click();
  const panel = page.getByRole("complementary", { name: /^Run \d+/ });
  await expect(panel.locator("li[aria-current]")).toContainText("No eligible dependencies");
  await expect(panel.getByLabel("Parameters")).toContainText('"note": "12"');
  await expect(panel.getByLabel("Context")).toContainText('"size": 9007199254740993');
});

test("steps show their live states, and a run can be cancelled", async ({ page, open }) => {
  await open("/pipelines/endless");
  const run = page.getByRole("button", { name: "Run", exact: true });
  await run.click();
  await expect(page.getByLabel("count: Running")).toBeVisible();
  await expect(page.getByLabel("later: Pending")).toBeVisible();
  await expect(run).toBeDisabled();
  await page.getByRole("button", { name: "Cancel run" }).click();
  await page.getByRole("button", { name: "Stop it" }).click();
  await expect(page.getByLabel("later: Cancelled")).toBeVisible();
  await expect(run).toBeEnabled();
});

test("the link of a failure opens its run, which is resumed or retried once confirmed", async ({
  page,
  open,
  project,
}) => {
  const { run_id } = await project.api<{ run_id: number }>("POST", "/pipelines/6/run", { params: { divisor: 0 } });
  await open(`/pipelines/6?run_id=${run_id}`);
  const panel = page.getByRole("complementary", { name: /^Run \d+/ });
  const dialog = page.getByRole("dialog");
  await expect(panel.getByRole("alert")).toContainText(/zero/i);

  await panel.getByRole("button", { name: "Retry" }).click();
  await page.keyboard.press("Escape");
  await panel.getByRole("button", { name: "Resume" }).click();
  await dialog.getByRole("button", { name: "Resume" }).click();
  await expect(page).toHaveURL(new RegExp(`run_id=${run_id + 1}$`));
  await expect(panel.getByRole("listitem").first()).toContainText(`run ${run_id}`);
  await expect(panel.getByRole("button", { name: "Resume" })).toBeVisible();

  await panel.getByRole("button", { name: `Run ${run_id}`, exact: true }).click();
  await expect(panel.getByRole("heading", { name: `Run ${run_id}` })).toBeVisible();
  await panel.getByRole("button", { name: "Resume" }).click();
  await dialog.getByRole("button", { name: "Resume" }).click();
  await expect(dialog.getByRole("alert")).toBeVisible();
  await dialog.getByRole("button", { name: "Cancel" }).click();
  await panel.getByRole("button", { name: "Retry" }).click();
  await dialog.getByRole("button", { name: "Retry" }).click();
  await expect(page).toHaveURL(new RegExp(`run_id=${run_id + 2}$`));
  await expect(panel.getByLabel("Parameters")).toContainText('"divisor": 0');

  await page.setViewportSize(NARROW);
  await open("/pipelines/6?run_id=99999");
  await expect(dialog).toContainText("has no run 99999");
});

test("the history is filtered, sorted and paged, and the address restores it", async ({ page, open, project }) => {
  for (let n = 0; n < 22; n++) await project.api("POST", "/pipelines/busy/run", { params: { n } });
  await open("/pipelines/busy");
  const history = page.getByRole("region", { name: "Run history" });
  const rows = history.locator("tbody tr");
  await history.getByRole("button", { name: "Started" }).click();
  await expect(rows.first()).toContainText("Failed");
  await history.getByRole("button", { name: "Next" }).click();
  await expect(rows).toHaveCount(2);
  await rows.first().getByText("Success").click();
  await page.reload();
  await expect(history).toContainText("21–22 of 22");
  await expect(rows.first()).toHaveAttribute("aria-current", "true");
  await page.keyboard.press("Escape");
  await expect(page).toHaveURL(/\?direction=asc&page=2$/);

  await history.getByRole("button", { name: "Status: All" }).click();
  await page.getByRole("checkbox", { name: "Failed" }).click();
  await expect(page).toHaveURL(/\?direction=asc&status=failed$/);
  await expect(rows).toHaveCount(1);
  await page.keyboard.press("Escape");

  await history.getByLabel("Period").selectOption("Between dates");
  await history.getByLabel("From", { exact: true }).fill("2020-02-01");
  await history.getByLabel("To", { exact: true }).fill("2020-01-01");
  await expect(history.getByRole("button", { name: "Apply" })).toBeDisabled();
  await history.getByLabel("To", { exact: true }).fill("2020-03-01");
  await history.getByRole("button", { name: "Apply" }).click();
  await expect(history).toContainText("Found 0");
  await history.getByRole("button", { name: "Reset filters" }).click();
  await expect(history).toContainText("Found 22");
});
