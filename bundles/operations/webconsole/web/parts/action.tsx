import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Problem } from "../data.ts";
import { useEvent } from "../live.ts";
import { announceChange, events, invoke, problemOf, type Words } from "../server.ts";
import { useRefusal } from "../session.ts";
import { Alert, ProblemView } from "./layout.tsx";

const NOTICE_MS = 5000;

export type Answers = Readonly<Record<string, string>>;

export function notify(notice: string | Problem): void {
  events.dispatchEvent(new CustomEvent("notice", { detail: notice }));
}

/** Good news fades; a problem stays until it is dismissed. */
export function Notices(): VNode {
  const [notices, setNotices] = useState<{ detail: string | Problem }[]>([]);
  const dismiss = (notice: object): void => setNotices((all) => all.filter((other) => other !== notice));
  useEvent(events, "notice", (notice: CustomEvent<string | Problem>) => {
    setNotices((all) => [...all.slice(-3), notice]);
    if (typeof notice.detail === "string") setTimeout(() => dismiss(notice), NOTICE_MS);
  });
  return (
    <div class="notices" aria-live="polite">
      {notices.map((notice) => (
        <div class={`notice ${typeof notice.detail === "string" ? "" : "bad"}`}>
          {typeof notice.detail === "string" ? <p>{notice.detail}</p> : <ProblemView problem={notice.detail} />}
          <button type="button" class="plain" aria-label="Dismiss" onClick={() => dismiss(notice)}>
            ×
          </button>
        </div>
      ))}
    </div>
  );
}

export function answersOf(event: Event): Answers {
  event.preventDefault();
  return Object.fromEntries(new FormData(event.currentTarget as HTMLFormElement)) as Answers;
}

/** Runs one piece of work at a time, and keeps its problem. */
export function useWork(): {
  busy: boolean;
  problem: Problem | undefined;
  run: (work: () => Promise<unknown>) => void;
  forget: () => void;
} {
  const [state, setState] = useState<{ busy: boolean; problem: Problem | undefined }>({
    busy: false,
    problem: undefined,
  });
  const run = (work: () => Promise<unknown>): void => {
    if (state.busy) return;
    setState({ busy: true, problem: undefined });
    void work()
      .then(() => undefined, problemOf)
      .then((problem) => {
        setState({ busy: false, problem });
        announceChange();
      });
  };
  const forget = (): void => setState(({ busy }) => ({ busy, problem: undefined }));
  return { ...state, run, forget };
}

export function Field({ label, hint, children }: { label: string; hint?: string; children: ComponentChildren }): VNode {
  return (
    <div class="field">
      <label>
        <span>{label}</span>
        {children}
      </label>
      {hint && <small class="muted">{hint}</small>}
    </div>
  );
}

function Dialog({
  title,
  busy,
  onClose,
  children,
}: {
  title: string;
  busy: boolean;
  onClose: () => void;
  children: ComponentChildren;
}): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    dialog.current!.showModal();
    return () => {
      setTimeout(() => opener?.focus());
    };
  }, []);
  return (
    <dialog ref={dialog} aria-labelledby={id} onCancel={(event) => busy && event.preventDefault()} onClose={onClose}>
      <h2 id={id}>{title}</h2>
      {children}
    </dialog>
  );
}

interface ActionProps<Result> {
  label: string;
  command: string;
  /** The command's options and arguments, perhaps from the dialog's fields. */
  words: Words | ((answers: Answers) => Words);
  /** The title of a dialog that asks first. The children are its text and fields. */
  ask?: string;
  children?: ComponentChildren;
  look?: "primary" | "danger";
  /** Why it cannot be pressed at present. */
  hindrance?: string | undefined;
  /** Says what happened. */
  done: (result: Result) => string;
}

async function perform<Result>({ command, words, done }: ActionProps<Result>, answers: Answers): Promise<void> {
  const written = typeof words === "function" ? words(answers) : words;
  notify(done(await invoke<Result>([command, ...written])));
}

/** It runs what was offered when it opened, whatever the page has learnt since. */
function Question<Result>({ action, onClose }: { action: ActionProps<Result>; onClose: () => void }): VNode {
  const [offered] = useState(action);
  const { busy, problem, run } = useWork();
  const submit = (event: Event): void => {
    const answers = answersOf(event);
    run(() => perform(offered, answers).then(onClose));
  };
  const isStillOffered = action.command === offered.command;
  return (
    <Dialog title={offered.ask!} busy={busy} onClose={onClose}>
      <form onSubmit={submit}>
        {isStillOffered ? action.children : offered.children}
        <Alert problem={problem} />
        <div class="actions">
          {busy ? (
            <span class="muted">It is under way, and cannot be cancelled.</span>
          ) : (
            <button type="button" onClick={onClose}>
              Cancel
            </button>
          )}
          <button class={offered.look ?? "primary"} aria-busy={busy}>
            {offered.label}
          </button>
        </div>
      </form>
    </Dialog>
  );
}

/** A button that runs a command. */
export function Action<Result = unknown>(action: ActionProps<Result>): VNode {
  const { label, command, ask, look, hindrance } = action;
  const refusal = useRefusal(command) ?? hindrance;
  const [asking, setAsking] = useState(false);
  const { busy, run } = useWork();
  const press = (): void =>
    ask ? setAsking(true) : run(() => perform(action, {}).catch((error: unknown) => notify(problemOf(error))));
  return (
    <>
      <button
        type="button"
        class={look === "primary" ? look : ""}
        disabled={refusal !== undefined}
        aria-busy={busy}
        title={refusal}
        onClick={press}
      >
        {label}
        {ask && "…"}
      </button>
      {asking && <Question action={action} onClose={() => setAsking(false)} />}
    </>
  );
}
