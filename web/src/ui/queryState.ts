import { useCallback, useMemo } from "react";
import { useLocation, useNavigate } from "react-router";

/** Reads one parameter of the address. Whatever is missing or wrong gives its default. */
export type Param<T> = (text: string | null) => T;

export const param = {
  text:
    (fallback = ""): Param<string> =>
    (text) =>
      text ?? fallback,
  flag:
    (fallback = false): Param<boolean> =>
    (text) =>
      text === "true" || text === "false" ? text === "true" : fallback,
  integer:
    <T extends number | null>(fallback: T, min = 1, max = Number.MAX_SAFE_INTEGER): Param<number | T> =>
    (text) => {
      const number = /^-?\d+$/.test(text ?? "") ? Number(text) : NaN;
      return number >= min && number <= max ? number : fallback;
    },
  choice:
    <const T extends string>(choices: readonly T[], fallback: NoInfer<T>): Param<T> =>
    (text) =>
      choices.find((choice) => choice === text) ?? fallback,
  choices:
    <const T extends string>(choices: readonly T[]): Param<T[]> =>
    (text) =>
      choices.filter((choice) => text?.split(",").includes(choice)),
};

export type QueryState<Params> = { [Name in keyof Params]: Params[Name] extends Param<infer T> ? T : never };

type Update<Params> = (change: Partial<QueryState<Params>>, options?: { replace?: boolean }) => void;

/**
 * Keeps state in the address's query, so that a link or a reload restores the view. Defaults are left out, and other
 * parameters stay. Declare `params` outside the component.
 */
export function useQueryState<Params extends Record<string, Param<unknown>>>(
  params: Params,
): [QueryState<Params>, Update<Params>] {
  const { search } = useLocation();
  const navigate = useNavigate();
  const state = useMemo(() => {
    const query = new URLSearchParams(search);
    return Object.fromEntries(Object.entries(params).map(([name, read]) => [name, read(query.get(name))]));
  }, [params, search]);

  const update = useCallback<Update<Params>>(
    (change, options) => {
      // The browser's own address, which an earlier update may have changed since the last render.
      const query = new URLSearchParams(location.search);
      const before = query.toString();
      for (const [name, value] of Object.entries(change)) {
        if (value == null || String(value) === String(params[name]?.(null))) query.delete(name);
        else query.set(name, String(value));
      }
      if (query.toString() !== before) void navigate({ search: query.toString() }, options);
    },
    [navigate, params],
  );
  return [state as QueryState<Params>, update];
}
