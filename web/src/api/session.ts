import { useQuery, type UseQueryResult } from "@tanstack/react-query";
import { createContext, useContext } from "react";

import { api } from "./client";
import { credential } from "./credential";
import { queryClient } from "./queries";
import type { Identity, Role } from "./types";

const ROLES: Role[] = ["reader", "analyst", "admin"];

export const IdentityContext = createContext<Identity | null>(null);

export function useIdentity(): Identity {
  const identity = useContext(IdentityContext);
  if (!identity) throw new Error("nobody is signed in");
  return identity;
}

/** The user whose readings are in the cache. */
let lastName: string | undefined;

/** Asks whose the credential is. */
export function useSession(secret: string | null): UseQueryResult<Identity> {
  return useQuery({
    queryKey: ["/session", secret],
    async queryFn({ signal }) {
      const identity = await api.get<Identity>("/session", { signal });
      // The next user must not see what this one has read.
      if (identity.name !== lastName)
        queryClient.removeQueries({ predicate: ({ queryKey }) => queryKey[1] !== secret });
      lastName = identity.name;
      return identity;
    },
    enabled: secret !== null,
    gcTime: 0,
  });
}

export function hasRole(identity: Identity, least: Role): boolean {
  return ROLES.indexOf(identity.role) >= ROLES.indexOf(least);
}

export async function signInWithPassword(username: string, password: string): Promise<void> {
  credential.set((await api.post<{ id: string }>("/session", { username, password }, { credential: null })).id);
}

export async function signInWithKey(key: string): Promise<void> {
  await api.get("/session", { credential: key });
  credential.set(key);
}

/** The browser forgets the credential even if the server cannot be told. */
export function signOut(): void {
  api.delete("/session").catch(() => undefined);
  credential.set(null);
}
