import { type Options, send } from "./client";
import { parseExact } from "./exact";

export interface ServerEvent {
  event: string;
  data: unknown;
}

/** Reads server-sent events that hold JSON, until their stream ends. `EventSource` cannot send the credential. */
export async function readEvents(
  route: string,
  onEvent: (event: ServerEvent) => void,
  options?: Options,
): Promise<void> {
  const { body } = await send("GET", route, undefined, options);
  if (!body) return;
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const blocks = (unfinished + chunk.value).split("\n\n");
    unfinished = blocks.pop() ?? "";
    for (const block of blocks) {
      const data = field(block, "data");
      if (data) onEvent({ event: field(block, "event"), data: options?.exact ? parseExact(data) : JSON.parse(data) });
    }
  }
}

function field(block: string, name: string): string {
  const lines = block.split("\n").filter((line) => line.startsWith(`${name}:`));
  return lines.map((line) => line.slice(name.length + 1).trimStart()).join("\n");
}
