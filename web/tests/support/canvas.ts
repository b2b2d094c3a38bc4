import type { Locator, Page } from "@playwright/test";

type Box = NonNullable<Awaited<ReturnType<Locator["boundingBox"]>>>;

export function drawnNode(page: Page, name: string): Locator {
  return page.locator(".react-flow__nodes").getByLabel(name, { exact: true });
}

export function drawnEdge(page: Page, name: string): Locator {
  return page.locator(".react-flow__edges").getByLabel(name);
}

export async function boxOf(shape: Locator): Promise<Box> {
  await shape.waitFor();
  const box = await shape.boundingBox();
  if (!box) throw new Error(`${shape.toString()} is not drawn`);
  return box;
}
