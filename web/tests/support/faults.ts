import type { BrowserContext } from "@playwright/test";

const NOTE_ON_REFUSAL = /^Failed to load resource: the server responded with a status of 4\d\d/;

/** Collects console errors, uncaught errors and violations of the content security policy, from every tab. */
export async function watchFaults(context: BrowserContext): Promise<string[]> {
  const faults: string[] = [];
  context.on("weberror", (error) => faults.push(error.error().stack ?? error.error().message));
  context.on("console", (message) => {
    const { url } = message.location();
    const isRefusalByApi = NOTE_ON_REFUSAL.test(message.text()) && url.includes("/api/");
    if (message.type() === "error" && !isRefusalByApi) faults.push(`${message.text()} (${url})`);
  });
  await context.addInitScript(() => {
    addEventListener("securitypolicyviolation", (event) =>
      console.error(`${event.violatedDirective} forbids ${event.blockedURI} in ${event.sourceFile}`),
    );
  });
  return faults;
}
