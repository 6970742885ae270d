import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { answersOf, Field, useWork } from "../parts/action.tsx";
import { Alert } from "../parts/layout.tsx";
import { call, events, isSignedIn, sessionWasEnded, setToken } from "../server.ts";

export function SignIn({ link }: { link: string | undefined }): VNode {
  const { busy, problem, run } = useWork();
  const name = useRef<HTMLInputElement>(null);
  const signIn = (fields: object): void => run(async () => setToken(await call<string>("sign-in", fields)));
  useEffect(() => {
    document.title = "Sign in · Caravanserai";
    name.current!.focus();
    if (!link) return;
    history.replaceState(null, "", "#/");
    run(() =>
      call<string>("sign-in", { link }).then(setToken, (error: unknown) => {
        // A link that is opened again finds its session still there.
        if (!isSignedIn()) throw error;
        events.dispatchEvent(new Event("session"));
      }),
    );
  }, [link]);
  return (
    <main class="sign-in">
      <form class="card" onSubmit={(event) => signIn(answersOf(event))}>
        <div class="brand">
          <img src="icon.svg" alt="" />
          <h1>Caravanserai</h1>
        </div>
        {sessionWasEnded() && !problem && (
          <p class="alert warn" role="status">
            Your session has ended: it ran out, or your account or the console’s settings were changed.
          </p>
        )}
        <Field label="Name">
          <input ref={name} name="name" autocomplete="username" autocapitalize="none" required />
        </Field>
        <Field label="Password">
          <input name="password" type="password" autocomplete="current-password" required />
        </Field>
        <Alert problem={problem && { ...problem, code: "" }} />
        <button class="primary" aria-busy={busy}>
          Sign in
        </button>
      </form>
      <p class="muted">
        No account? <code>serai client webconsole:login</code> prints a link.
      </p>
    </main>
  );
}
