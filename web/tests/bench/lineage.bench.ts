// One run of the `page` workload. benches/page.py starts the server, and reads what this prints.
import { test } from "@playwright/test";

import { serveBuiltPage } from "../support/builtPage";

const { BENCH_ORIGIN = "", BENCH_KEY = "", BENCH_NODES, BENCH_TARGET = "", LINEAL_PAGE_DIR } = process.env;
const SETTLING_MILLISECONDS = 3000;

test("the whole lineage is drawn, and answers a click", async ({ page, context }) => {
  if (LINEAL_PAGE_DIR) await serveBuiltPage(context, BENCH_ORIGIN, LINEAL_PAGE_DIR);
  await page.addInitScript((key) => localStorage.setItem("lineal.credential", key), BENCH_KEY);
  // A browser that has just started is busy with itself for over a second.
  await page.waitForTimeout(SETTLING_MILLISECONDS);
  await page.goto(`${BENCH_ORIGIN}/data-architect/lineage`, { waitUntil: "commit" });

  // These look at every frame, where a locator would wait ever longer between its tries.
  const drawn = await page.waitForFunction(
    ({ count, target }) => {
      const nodes = [...document.querySelectorAll<HTMLElement>(".react-flow__node")];
      const box = nodes.length === count && nodes.find((node) => node.dataset.id === target)?.getBoundingClientRect();
      return box && { x: box.x + box.width / 2, y: box.y + box.height / 2 };
    },
    { count: Number(BENCH_NODES), target: BENCH_TARGET },
  );
  const { x, y } = (await drawn.jsonValue()) as { x: number; y: number };
  await page.mouse.click(x, y);
  await page.waitForFunction((target) => document.querySelector("aside h2")?.textContent === target, BENCH_TARGET);

  const result = await page.evaluate(async () => {
    // The answer is painted before the second frame starts.
    await new Promise((painted) => requestAnimationFrame(() => requestAnimationFrame(painted)));
    const request = performance.getEntriesByType("resource").find(({ name }) => name.includes("/content-graph/"));
    return {
      seconds: performance.now() / 1000,
      export_seconds: (request?.duration ?? NaN) / 1000,
      edges: document.querySelectorAll(".lineage-links-all path").length,
    };
  });
  console.log(`result: ${JSON.stringify(result)}`);
});
