import type { ReactNode } from "react";

import { type Identity, IdentityContext, useGet } from "../api";
import { credential } from "../api/credential";
import { useStored } from "../browser/stored";
import { Failed, Loading } from "../ui";
import { Layout } from "./Layout";
import { SignIn } from "./SignIn";

/** Signing in takes the place of the page and leaves its address alone, so the user ends up where they meant to. */
export function Gate(): ReactNode {
  const secret = useStored(credential);
  return secret === null ? <SignIn /> : <SignedIn key={secret} />;
}

function SignedIn(): ReactNode {
  const { data, error, refetch } = useGet<Identity>("/session");
  if (!data) return error ? <Failed error={error} onRetry={refetch} /> : <Loading />;
  return (
    <IdentityContext value={data}>
      <Layout />
    </IdentityContext>
  );
}
