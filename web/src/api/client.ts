import { saveFile } from "../browser/saveFile";
import { credential } from "./credential";
import { ApiError, isAbort } from "./error";
import { parseExact, stringifyExact } from "./exact";

/** A list is joined with commas. What is missing or empty is left out. */
export type Query = Record<string, string | number | boolean | readonly string[] | null | undefined>;

export interface Options {
  query?: Query;
  signal?: AbortSignal;
  /** Gives an `ExactNumber` for each number whose digits a double would change. */
  exact?: boolean;
  /** In place of the stored one. */
  credential?: string | null;
}

/** A tag that escapes the values in an address: path`/pipelines/${name}`. */
export function path(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

function address(route: string, query: Query = {}): string {
  const pairs = Object.entries(query).map(([name, value]) => [name, String(value ?? "")]);
  const search = new URLSearchParams(pairs.filter(([, value]) => value !== "")).toString();
  return `/api${route}${search && `?${search}`}`;
}

function unreachable(cause: unknown): never {
  throw isAbort(cause) ? cause : new ApiError(0, { code: "network", message: String(cause) });
}

/** Gives a reply that succeeded. One that refuses the stored credential signs the user out. */
export async function send(method: string, route: string, body: unknown, options: Options = {}): Promise<Response> {
  const secret = options.credential === undefined ? credential.get() : options.credential;
  const response = await fetch(address(route, options.query), {
    method,
    headers: {
      ...(secret !== null && { Authorization: `Bearer ${secret}` }),
      ...(body !== undefined && { "Content-Type": "application/json" }),
    },
    body: body === undefined ? undefined : stringifyExact(body),
    signal: options.signal,
    cache: "no-store",
  }).catch(unreachable);
  if (response.ok) return response;
  if (response.status === 401 && secret === credential.get()) credential.set(null);
  throw await ApiError.of(response);
}

async function json<T>(method: string, route: string, body: unknown, options?: Options): Promise<T> {
  const text = await (await send(method, route, body, options)).text().catch(unreachable);
  return (options?.exact ? parseExact : JSON.parse)(text || "null") as T;
}

/** Routes are given without `/api`. */
export const api = {
  get: <T>(route: string, options?: Options): Promise<T> => json("GET", route, undefined, options),
  post: <T>(route: string, body?: unknown, options?: Options): Promise<T> => json("POST", route, body, options),
  put: <T>(route: string, body?: unknown, options?: Options): Promise<T> => json("PUT", route, body, options),
  delete: <T = null>(route: string, options?: Options): Promise<T> => json("DELETE", route, undefined, options),

  /** Saves the reply as a file. With a body, the request is a POST. */
  async download(route: string, fileName: string, options: Options & { body?: unknown } = {}): Promise<void> {
    const response = await send(options.body === undefined ? "GET" : "POST", route, options.body, options);
    saveFile(fileName, await response.blob().catch(unreachable));
  },
};
