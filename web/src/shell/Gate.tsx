import { Activity, type ReactNode, useState } from "react";

import { type Identity, IdentityContext, useSession } from "../api";
import { credential } from "../api/credential";
import { useStored } from "../browser/stored";
import { Failed, Loading, unsavedWork } from "../ui";
import { Layout } from "./Layout";
import { SignIn } from "./SignIn";

/**
 * Signing in takes the place of the page and leaves its address alone, so the user ends up where they meant to.
 * If a sign-in ends amid unsaved work, that screen waits out of sight for the same user.
 */
export function Gate(): ReactNode {
  const secret = useStored(credential);
  const { data: identity, error, refetch } = useSession(secret);
  const [{ seen, owner }, setUsers] = useState<{ seen?: Identity; owner?: Identity }>({});
  if (identity !== seen) setUsers({ seen: identity, owner: identity ?? (unsavedWork.exists() ? seen : undefined) });
  return (
    <>
      {secret === null ? (
        <SignIn hasWaitingWork={owner !== undefined} />
      ) : (
        !identity && (error ? <Failed error={error} onRetry={refetch} /> : <Loading />)
      )}
      {owner && (
        <Activity key={owner.name} mode={identity ? "visible" : "hidden"}>
          <IdentityContext value={owner}>
            <Layout />
          </IdentityContext>
        </Activity>
      )}
    </>
  );
}
