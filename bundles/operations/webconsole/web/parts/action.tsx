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
  return { ...state, run };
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
  onClose,
  children,
}: {
  title: string;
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
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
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
  /** Says what happened. */
  done: (result: Result) => string;
}

/** A button that runs a command. */
export function Action<Result = unknown>({
  label,
  command,
  words,
  ask,
  children,
  look,
  done,
}: ActionProps<Result>): VNode {
  const refusal = useRefusal(command);
  const [asking, setAsking] = useState(false);
  const { busy, problem, run } = useWork();
  const perform = async (answers: Answers): Promise<void> => {
    notify(done(await invoke<Result>([command, ...(typeof words === "function" ? words(answers) : words)])));
    setAsking(false);
  };
  const press = (): void =>
    ask ? setAsking(true) : run(() => perform({}).catch((error: unknown) => notify(problemOf(error))));
  const submit = (event: Event): void => {
    const answers = answersOf(event);
    run(() => perform(answers));
  };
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
      {asking && (
        <Dialog title={ask!} onClose={() => setAsking(false)}>
          <form onSubmit={submit}>
            {children}
            <Alert problem={problem} />
            <div class="actions">
              <button type="button" onClick={() => setAsking(false)}>
                Cancel
              </button>
              <button class={look ?? "primary"} aria-busy={busy}>
                {label}
              </button>
            </div>
          </form>
        </Dialog>
      )}
    </>
  );
}
