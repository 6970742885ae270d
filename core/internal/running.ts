// Whose code the thread is running, for the watchdog to read when the thread stands still.
import type { Place } from "../api/problem.ts";

export interface RunningStep {
  readonly bundleId: number;
  readonly at: Place | undefined;
}

/** In `running.shared`: the thread waits for the main process, which is no fault of its own. */
export const WAITING_FOR_MAIN = -1;

/** Whoever sets one of these puts the earlier value back as soon as its call returns. */
export const running = {
  /** A step of a route, which leaves no line of the user's in a stack. */
  step: undefined as RunningStep | undefined,
  /** The id of the bundle whose own code was called. Another thread can read it even during a native call. */
  shared: new Int32Array(new SharedArrayBuffer(4)),
};

/** Runs `action` with `running.shared` set. */
export function whileRunning<T>(bundleId: number, action: () => T): T {
  const outer = running.shared[0]!;
  running.shared[0] = bundleId;
  try {
    return action();
  } finally {
    running.shared[0] = outer;
  }
}
