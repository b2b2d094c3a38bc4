import { randomBytes } from "node:crypto";
import { statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";

import type { BrowserContext } from "@playwright/test";

function policy(nonce: string): string {
  return [
    "default-src 'none'",
    "script-src 'self'",
    `style-src 'self' 'nonce-${nonce}'`,
    "img-src 'self' data: blob:",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join("; ");
}

/** Serves a folder that Vite has built as the binary would, so that a change can be tried without building that. */
export async function serveBuiltPage(context: BrowserContext, origin: string, folder: string): Promise<void> {
  await context.route(`${origin}/data-architect/**`, async (route) => {
    const path = join(folder, new URL(route.request().url()).pathname.replace("/data-architect/", ""));
    if (statSync(path, { throwIfNoEntry: false })?.isFile() && !path.endsWith(".html")) return route.fulfill({ path });
    const nonce = randomBytes(16).toString("hex");
    await route.fulfill({
      contentType: "text/html; charset=utf-8",
      headers: { "Content-Security-Policy": policy(nonce) },
      body: (await readFile(join(folder, "index.html"), "utf8")).replace("__CSP_NONCE__", nonce),
    });
  });
}
