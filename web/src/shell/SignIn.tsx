import "./SignIn.css";

import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";

import { ApiError, signInWithKey, signInWithPassword } from "../api";
import { useTexts } from "../i18n";
import { Button, ErrorNotice, Field, Input, Notice, Tabs, useTitle } from "../ui";
import logo from "./logo.svg";
import { Preferences } from "./Preferences";
import { texts } from "./texts";

type Method = "password" | "key";

export function SignIn({ hasWaitingWork }: { hasWaitingWork: boolean }): ReactNode {
  const t = useTexts(texts);
  const [method, setMethod] = useState<Method>("password");
  useTitle(t.signIn);
  return (
    <main className="sign-in">
      <div className="sign-in-card stack">
        <header>
          <img src={logo} alt="" width={44} height={44} />
          <h1>{t.signInTitle}</h1>
          <p className="muted">{t.product}</p>
        </header>
        {hasWaitingWork && <Notice tone="warning">{t.waitingWork}</Notice>}
        <Tabs
          label={t.signInMethod}
          value={method}
          onChange={setMethod}
          tabs={[
            { value: "password", label: t.password },
            { value: "key", label: t.key },
          ]}
        />
        <Form key={method} method={method} />
      </div>
      <Preferences />
    </main>
  );
}

function Form({ method }: { method: Method }): ReactNode {
  const t = useTexts(texts);
  const { mutate, error, isPending } = useMutation({
    mutationFn(form: FormData) {
      const value = (name: string): string => String(form.get(name));
      // Escaped, since a header takes only ASCII. No true key is changed by that.
      return method === "key"
        ? signInWithKey(
            value("key")
              .trim()
              .replace(/[^!-~]+/gu, encodeURIComponent),
          )
        : signInWithPassword(value("username").trim(), value("password"));
    },
  });
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        mutate(new FormData(event.currentTarget));
      }}
    >
      {method === "key" ? (
        <Field label={t.key} hint={t.keyHint}>
          <Input name="key" type="password" autoComplete="off" placeholder="lineal_…" required />
        </Field>
      ) : (
        <>
          <Field label={t.username}>
            <Input name="username" autoComplete="username" autoCapitalize="none" required />
          </Field>
          <Field label={t.password}>
            <Input name="password" type="password" autoComplete="current-password" required />
          </Field>
        </>
      )}
      {error instanceof ApiError && error.status === 401 ? (
        <Notice tone="danger">{method === "key" ? t.wrongKey : t.wrongPassword}</Notice>
      ) : (
        <ErrorNotice error={error} />
      )}
      <Button type="submit" variant="primary" busy={isPending}>
        {t.signIn}
      </Button>
    </form>
  );
}
