import { expect, test } from "./support";
import { drawnEdge, drawnNode } from "./support/canvas";
import { withService } from "./support/service";

const ORDERS = `flow:
  name: orders
  steps:
    - {name: read, type: source, config: {type: file, path: orders.jsonl}, destination: shape}
    - {name: shape, type: dsl, dsl: {path: orders.tr}, destination: large, error: rejects}
    - {name: large, type: sql, columns: {id: bigint}, query: SELECT id FROM input WHERE id > 1, destination: write}
    - {name: write, type: destination, config: {type: file, path: large.jsonl}}
    - {name: rejects, type: destination, config: {type: file, path: rejects.jsonl}}
`;

test.use({
  setup: {
    files: {
      "lineal.yaml": "",
      "orders.jsonl": '{"id": 1}\n{"id": 2}\nnot JSON\n{"id": 4}\n',
      "flows/orders.yaml": ORDERS,
      "flows/orders.tr": "OUT.id = IN.id\n",
      "flows/torn.yaml": "flow: [",
    },
  },
});

test("a flow is drawn with its error edges and code, and its counts follow a run", async ({ page, open, project }) => {
  await open("/flows");
  await expect(page.getByRole("row", { name: "orders" })).toContainText("Not run yetorders.jsonl → large.jsonl");
  await page.getByRole("link", { name: "orders" }).click();
  await expect(drawnEdge(page, "shape → rejects")).toHaveText("bad events");
  await expect(drawnEdge(page, "shape → large")).toHaveText("");
  await expect(drawnEdge(page, "bad events")).toHaveCount(1);
  await drawnNode(page, "shape").click();
  await expect(page.getByRole("region", { name: "shape" })).toContainText("OUT.id = IN.id");
  await drawnNode(page, "large").press("Enter");
  await page.reload();
  await expect(page.getByRole("region", { name: "large" })).toContainText("SELECT id FROM input WHERE id > 1");

  await project.lineal("flow", "--config", "flows/orders.yaml");
  await expect(drawnNode(page, "read")).toContainText("4 read");
  await expect(drawnNode(page, "shape")).toContainText("1 bad");
  await expect(drawnNode(page, "write")).toContainText("2 written");
  await expect(page.getByRole("region", { name: "Positions" })).toContainText("A file has no lag.");
});

test("a flow that cannot be read tells why, and a wrong address says so", async ({ page, open }) => {
  await open("/flows");
  await expect(page.getByRole("row", { name: "torn" })).toContainText("Has a problem");
  await page.getByRole("link", { name: "torn" }).click();
  await expect(page.getByRole("status")).toContainText("flows/torn.yaml:");
  await open("/flows/view?path=flows/absent.yaml");
  await expect(page.getByText("The project has no such flow")).toBeVisible();
});

test("a flow that has stopped at a bad event shows its lag, until it catches up", async ({ page, open, project }) => {
  await withService("kafka", async ({ settings, send }) => {
    const steps = [
      { name: "read", type: "source", topic: "in", config: settings, destination: "strict" },
      { name: "strict", type: "dsl", dsl: { path: "live.tr" }, destination: "store" },
      { name: "store", type: "destination", config: { type: "table", table: "events" }, columns: { id: "text" } },
    ];
    const drain = (): Promise<string> => project.lineal("flow", "--config", "flows/live.yaml", "--until-idle");
    await project.write("flows/live.yaml", JSON.stringify({ flow: { name: "live", steps } }));
    await project.write("flows/live.tr", "OUT.id = IN.id + 0i\n");
    await send([{ id: 0 }, { id: 1 }, {}, { id: 3 }, { id: 4 }]);
    await expect(drain()).rejects.toThrow("offset 2");

    await open("/flows");
    await expect(page.getByRole("row", { name: "live" }).getByRole("cell")).toContainText([
      "Failed",
      "in → events",
      /^3$/,
    ]);
    await page.getByRole("link", { name: "live" }).click();
    await expect(drawnNode(page, "read")).toContainText("Lag 3");
    await expect(page.getByRole("alert")).toContainText("offset 2");
    const first = page.getByRole("table", { name: "Positions" }).getByRole("row").nth(1);
    await expect(first.getByRole("cell")).toHaveText(["in", "0", "2", "3", "0"]);

    await project.write("flows/live.tr", "OUT.id = IN.id\n");
    await drain();
    await expect(drawnNode(page, "read")).toContainText("Lag 0");
    await expect(page.getByRole("alert")).toBeHidden();
  });
});
