import { randomUUID } from "node:crypto";

import { test as base, expect } from "@playwright/test";

import { serveBuiltPage } from "./builtPage";
import { watchFaults } from "./faults";
import { Project, type Role, type Setup, type User } from "./project";

export { expect, type Project, type Setup, type User };

export const NARROW = { width: 390, height: 844 };

interface Fixtures {
  /** Set with `test.use`. */
  setup: Setup;
  project: Project;
  /** Opens an address under /data-architect/, signed in as a role or a user. By default, as the admin. */
  open: (address: string, as?: Role | User) => Promise<void>;
  /** Lets pass the console errors that match, in a test that breaks the network on purpose. */
  allowFault: (pattern: RegExp) => void;
}

export const test = base.extend<Fixtures, { sharedProjects: Map<string, Project> }>({
  setup: [{}, { option: true }],

  sharedProjects: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs off this pattern.
    async ({}, use) => {
      const projects = new Map<string, Project>();
      await use(projects);
      for (const project of projects.values()) await project.remove();
    },
    { scope: "worker" },
  ],

  async project({ setup, sharedProjects }, use, { file }) {
    const key = file + JSON.stringify(setup);
    const project = sharedProjects.get(key) ?? (await Project.start(setup));
    if (setup.shared) sharedProjects.set(key, project);
    await use(project);
    if (!setup.shared) await project.remove();
  },

  async baseURL({ project }, use) {
    await use(`${project.url}/data-architect/`);
  },

  async context({ context, project }, use) {
    if (process.env.LINEAL_PAGE_DIR) await serveBuiltPage(context, project.url, process.env.LINEAL_PAGE_DIR);
    await use(context);
  },

  allowFault: [
    async ({ context }, use) => {
      const faults = await watchFaults(context);
      const allowed: RegExp[] = [];
      await use((pattern) => allowed.push(pattern));
      expect(
        faults.filter((fault) => !allowed.some((pattern) => pattern.test(fault))),
        "errors in the browser",
      ).toEqual([]);
    },
    { auto: true },
  ],

  async open({ page, project }, use) {
    await use(async (address, as = "admin") => {
      const key = typeof as === "string" ? await project.keyOf(as) : as.key;
      // The script runs at every load, but signs in only once, so that signing out lasts.
      await page.addInitScript(
        ({ origin, key, done }) => {
          if (location.origin !== origin || localStorage.getItem(done)) return;
          localStorage.setItem(done, "true");
          localStorage.setItem("lineal.credential", key);
        },
        { origin: project.url, key, done: randomUUID() },
      );
      await page.goto(address.replace(/^\//, "") || "./");
    });
  },
});
