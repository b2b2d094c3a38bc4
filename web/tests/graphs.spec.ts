import { expect, test } from "./support";
import { boxOf, drawnEdge, drawnNode } from "./support/canvas";

const METADATA = `<Metadata id="item"><Record fieldDelimiter=";" recordDelimiter="\\n">
  <Field name="id" type="long" nullable="false"/><Field name="title" type="string"/>
</Record></Metadata>`;

const SIFT = `<Graph>
<Global>${METADATA}<GraphParameters><GraphParameter name="LEAST" value="2" public="true"/></GraphParameters></Global>
<Phase number="0">
  <Node id="read" guiName="Items &lt;b&gt;" guiX="20" guiY="220" type="FLAT_FILE_READER" fileURL="items.txt" dataPolicy="lenient"/>
  <Node id="large" guiX="190" guiY="20" type="FILTER" filterExpression="$in[0].id &gt;= \${LEAST}"/>
  <Edge id="e0" fromNode="read:0" toNode="large:0" meta="item"/>
  <Edge id="e1" fromNode="large:0" toNode="sort:0"/>
</Phase>
<Phase number="1">
  <Node id="sort" type="EXT_SORT" sortKey="title"/>
  <Node id="write" type="FLAT_FILE_WRITER" fileURL="large.txt"/>
  <Edge id="e2" fromNode="sort:0" toNode="write:0"/>
</Phase>
</Graph>`;

test.use({
  setup: {
    files: {
      "lineal.yaml": "",
      "items.txt": "1;a\n2;b\nthree;c\n4;d\n5;e\n",
      "graphs/sift.grf": SIFT,
      "graphs/unknown.grf": SIFT.replace("EXT_SORT", "XML_EXTRACT"),
      "graphs/lost.grf": SIFT.replace("items.txt", "lost.txt"),
      "graphs/torn.grf": "<Graph><Phase>",
    },
  },
});

test("a graph is drawn from its coordinates, with its phases, attributes and metadata", async ({ page, open }) => {
  await open("/graphs");
  await page.getByRole("link", { name: "sift" }).click();
  await expect(page.locator(".react-flow__node-region")).toHaveText(["Phase 0", "Phase 1"]);
  const read = await boxOf(drawnNode(page, "Items <b>"));
  const large = await boxOf(drawnNode(page, "large"));
  const sort = await boxOf(drawnNode(page, "sort"));
  expect(large.x).toBeGreaterThan(read.x);
  expect(large.y + large.height).toBeLessThan(read.y);
  expect(sort.y).toBeGreaterThan(read.y + read.height);
  expect((await boxOf(drawnNode(page, "write"))).x).toBeGreaterThan(sort.x + sort.width);

  await drawnNode(page, "large").click();
  await expect(page.getByRole("region", { name: "large" })).toContainText("filterExpression$in[0].id >= ${LEAST}");
  await drawnEdge(page, "large:0 → sort:0").press("Enter");
  await page.reload();
  await expect(page.getByText("Metadata item")).toBeVisible();
  await expect(page.getByRole("table", { name: "Fields" }).getByRole("row")).toContainText([
    "Field",
    "idlongNo",
    "title",
  ]);
  await page.getByRole("tab", { name: "XML" }).click();
  await expect(page.getByRole("textbox", { name: "XML" })).toContainText('<Node id="sort"');
});

test("a run brings the counts that were measured, and no others", async ({ page, open, project }) => {
  await open("/graphs/sift");
  await expect(page.getByText("Not run yet")).toBeVisible();
  await page.getByRole("button", { name: "Run" }).click();
  await expect(drawnNode(page, "Items <b>")).toContainText("5 read1 bad");
  await expect(drawnNode(page, "write")).toContainText("3 written");
  await expect(drawnNode(page, "sort")).toHaveText("sortEXT_SORT00");
  await expect(drawnEdge(page, "read:0 → large:0")).toHaveText("4");
  await expect(drawnEdge(page, "large:0 → sort:0")).toHaveText("");
  await expect(drawnEdge(page, "sort:0 → write:0")).toHaveText("3");
  await expect(page.getByRole("table", { name: "Phases" }).getByText("Success")).toHaveCount(2);

  await page.getByRole("button", { name: "Parameters" }).click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("Parameters").fill("LEAST 5");
  await dialog.getByRole("button", { name: "Run" }).click();
  await expect(dialog.getByRole("alert")).toContainText("NAME=value");
  await dialog.getByLabel("Parameters").fill("LEAST=5");
  await dialog.getByRole("button", { name: "Run" }).click();
  await expect(drawnNode(page, "write")).toContainText("1 written");
  expect(await project.read("large.txt")).toBe("5;e\n");
});

test("a failed run says why, and the list shows it", async ({ page, open }) => {
  await open("/graphs/lost");
  await page.getByRole("button", { name: "Run" }).click();
  await expect(page.getByRole("alert")).toContainText("lost.txt");
  await expect(page.getByRole("table", { name: "Phases" }).getByRole("row")).toContainText([
    "Phase",
    "Failed",
    "Skipped",
  ]);
  await page.getByRole("navigation", { name: "Breadcrumbs" }).getByRole("link").click();
  await expect(page.getByRole("row", { name: "lost" })).toContainText("Failed");
  await expect(page.getByRole("row", { name: "unknown" })).toContainText("Has a problem");
  await page.getByRole("searchbox").fill("sif");
  await expect(page.getByRole("row")).toHaveCount(2);
});

test("a graph that cannot run tells its problem, and is drawn if it can be read", async ({ page, open }) => {
  await open("/graphs/unknown");
  await expect(page.getByText("It cannot run as it stands")).toContainText("XML_EXTRACT");
  await expect(drawnNode(page, "sort")).toBeVisible();
  await open("/graphs/torn");
  await page.getByRole("button", { name: "Show the XML" }).click();
  await expect(page.getByRole("textbox", { name: "XML" })).toHaveText("<Graph><Phase>");
  await open("/graphs/absent");
  await expect(page.getByRole("alert")).toContainText("Not found");
});
