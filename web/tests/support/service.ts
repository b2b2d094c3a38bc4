import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

const ROOT = join(import.meta.dirname, "../../..");

export interface Service {
  /** Those of a connection to it, or of a flow's preset. */
  settings: Record<string, unknown>;
  /** Kafka takes events for partition 0 of the topic `in`, and PostgreSQL an SQL script. */
  send: (input: object[] | string) => Promise<unknown>;
}

/** Runs a mock Kafka or a real PostgreSQL on loopback, for as long as `use` takes. */
export async function withService(name: "kafka" | "postgres", use: (service: Service) => Promise<void>): Promise<void> {
  const { stdout: venv } = await promisify(execFile)("scripts/venv", ["tests/requirements.txt"], { cwd: ROOT });
  const child = spawn(join(venv.trim(), "bin/python"), ["-B", join(import.meta.dirname, "service.py"), name], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  const ended = once(child, "exit");
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();

  async function answer(): Promise<Record<string, unknown>> {
    const line = await lines.next();
    if (line.done) throw new Error(`${name} has stopped`);
    return JSON.parse(line.value) as Record<string, unknown>;
  }

  try {
    await use({
      settings: await answer(),
      send(input) {
        child.stdin.write(`${JSON.stringify(input)}\n`);
        return answer();
      },
    });
  } finally {
    child.stdin.end();
    await ended;
  }
}
