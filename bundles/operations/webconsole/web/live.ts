import { useEffect, useState } from "preact/hooks";
import type { Problem } from "./data.ts";
import { call, events, problemOf, type Words } from "./server.ts";

const POLL_MS = 2000;
/** A slow answer is asked for less often, so that looking never costs the container much. */
const REST_PER_WORK = 30;
const LONGEST_REST_MS = 10_000;

export interface Live<T> {
  readonly data?: T;
  readonly problem?: Problem;
}

export function useEvent(target: EventTarget, type: string, listener: (event: never) => void): void {
  useEffect(() => {
    target.addEventListener(type, listener as EventListener);
    return () => target.removeEventListener(type, listener as EventListener);
  }, [target, type, listener]);
}

function useVisible(): boolean {
  const [visible, setVisible] = useState(!document.hidden);
  useEvent(document, "visibilitychange", () => setVisible(!document.hidden));
  return visible;
}

interface Polling {
  /** With `Infinity` it asks again only after a change, or when `version` differs. */
  readonly every?: number;
  readonly version?: unknown;
}

export function useCall<T>(
  name: string,
  fields: object | undefined,
  { every = POLL_MS, version }: Polling = {},
): Live<T> {
  const key = JSON.stringify(fields);
  const [state, setState] = useState<Live<T> & { key?: string }>({});
  const [changes, setChanges] = useState(0);
  const visible = useVisible();
  useEvent(events, "change", () => setChanges((count) => count + 1));
  useEffect(() => {
    if (!fields || (!visible && state.key === key)) return undefined;
    const leaving = new AbortController();
    let timer: number | undefined;
    const ask = async (): Promise<void> => {
      const started = performance.now();
      const outcome: Live<T> = await call<T>(name, fields, leaving.signal).then(
        (data) => ({ data }),
        (error: unknown) => ({ problem: problemOf(error) }),
      );
      if (leaving.signal.aborted) return;
      // While the container is away the last figures stay, under a banner that says so.
      setState((last) =>
        outcome.problem?.code === "UNREACHABLE" && last.key === key ? { ...last, ...outcome } : { ...outcome, key },
      );
      const rest = Math.max(every, Math.min(LONGEST_REST_MS, (performance.now() - started) * REST_PER_WORK));
      if (visible && rest < Infinity)
        timer = setTimeout(() => {
          void ask();
        }, rest);
    };
    void ask();
    return () => {
      leaving.abort();
      clearTimeout(timer);
    };
  }, [name, key, changes, visible, every, version]);
  return state.key === key ? state : {};
}

/** A command's result, kept current while the page is in view. */
export function useCommand<T>(words: Words | undefined, polling?: Polling): Live<T> {
  return useCall<T>("invoke", words && { words }, polling);
}

/** For commands that show messages. Each reading is audited, so they are not polled. */
export function useReading<T>(words: Words | undefined, version?: unknown): Live<T> {
  return useCommand<T>(words, { every: Infinity, version });
}
