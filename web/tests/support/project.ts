import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";

export type Role = "reader" | "analyst" | "admin";

export interface Setup {
  /** Starts from the project that `lineal demo` makes. */
  demo?: boolean;
  /** Texts by their paths in the project. */
  files?: Record<string, string>;
  /** The arguments of commands to run before the server starts. */
  commands?: string[][];
  /** Further arguments of `lineal serve`. */
  serve?: string[];
  /** One project for the tests of a file, which then see each other's changes. */
  shared?: boolean;
}

export interface User {
  name: string;
  password: string;
  key: string;
}

const BINARY = resolve(process.env.LINEAL ?? join(import.meta.dirname, "../../../target/debug/lineal"));
/** Without the developer's own project and keys. */
const ENVIRONMENT = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("LINEAL_")));
const ADMIN_KEY = "admin-key-of-the-page-tests";
/** Or the first secret would make a key file in the home folder. */
const VAULT_KEY = "vault-key-of-the-page-tests";

/** A project in a temporary folder, and its server on loopback. */
export class Project {
  /** The server's origin. */
  url = "";
  private server?: ChildProcess;
  private readonly users = new Map<string, User>();

  private constructor(readonly folder: string) {}

  static async start({ demo, files = {}, commands = [], serve = [] }: Setup): Promise<Project> {
    const project = new Project(await mkdtemp(join(tmpdir(), "lineal-page-")));
    try {
      if (demo) await project.lineal("demo", project.folder);
      for (const [path, text] of Object.entries(files)) await project.write(path, text);
      for (const command of commands) await project.lineal(...command);
      await project.serve(serve);
      return project;
    } catch (error) {
      await project.remove();
      throw error;
    }
  }

  /** Runs a command, and gives its output. It throws if the command fails. */
  async lineal(...command: string[]): Promise<string> {
    const running = promisify(execFile)(BINARY, command, { cwd: this.folder, env: ENVIRONMENT });
    running.child.stdin?.end();
    return (await running).stdout;
  }

  async write(path: string, text: string): Promise<void> {
    await mkdir(dirname(join(this.folder, path)), { recursive: true });
    await writeFile(join(this.folder, path), text);
  }

  read(path: string): Promise<string> {
    return readFile(join(this.folder, path), "utf8");
  }

  /** Calls a route under `/api`, by default as the admin. It throws unless the call succeeds. */
  async api<T = unknown>(method: string, route: string, body?: unknown, key = ADMIN_KEY): Promise<T> {
    const response = await fetch(`${this.url}/api${route}`, {
      method,
      headers: { "X-API-Key": key },
      body: JSON.stringify(body),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${route}: ${response.status} ${text}`);
    return JSON.parse(text || "null") as T;
  }

  /** Makes a user, unless an earlier call has made one of that name. */
  async user(name: string, role: Role, grants = ["*"]): Promise<User> {
    const known = this.users.get(name);
    if (known) return known;
    const password = `the password of ${name}`;
    await this.api("POST", "/users", { name, role, grants, password });
    const { key } = await this.api<{ key: string }>("POST", `/users/${name}/keys`);
    this.users.set(name, { name, password, key });
    return { name, password, key };
  }

  /** The key of a user who is named after the role. */
  async keyOf(role: Role): Promise<string> {
    return role === "admin" ? ADMIN_KEY : (await this.user(role, role)).key;
  }

  async remove(): Promise<void> {
    if (this.server?.kill("SIGKILL")) await once(this.server, "exit");
    await rm(this.folder, { recursive: true, force: true, maxRetries: 3 });
  }

  private async serve(flags: string[]): Promise<void> {
    const server = spawn(BINARY, ["serve", "--http", "127.0.0.1:0", ...flags], {
      cwd: this.folder,
      env: { ...ENVIRONMENT, LINEAL_ADMIN_KEY: ADMIN_KEY, LINEAL_VAULT_KEY: VAULT_KEY },
      stdio: ["ignore", "ignore", "pipe"],
    });
    this.server = server;
    this.url = await new Promise((listens, fails) => {
      let log = "";
      server.stderr.on("data", (chunk: Buffer) => {
        log += chunk.toString();
        const address = /HTTP listens on (http:\/\/[\d.:]+)\s/.exec(log)?.[1];
        if (address) listens(address);
      });
      server.on("error", fails);
      server.on("close", () => fails(new Error(`the server has stopped:\n${log}`)));
    });
  }
}
