import { Problem } from "../api/index.ts";

/** After this long a start goes on in the background, unless the change depends on how it ends. */
export const PATIENCE_MS = 300;

/** Whether the work settled in time. It rejects if the work does. */
export async function finishesWithin(milliseconds: number, work: unknown): Promise<boolean> {
  let timer: NodeJS.Timeout | undefined;
  try {
    return await Promise.race([
      Promise.resolve(work).then(() => true),
      new Promise<boolean>((resolve) => (timer = setTimeout(resolve, milliseconds, false))),
    ]);
  } finally {
    clearTimeout(timer);
  }
}

export async function withDeadline<T>(milliseconds: number, activity: string, work: T | Promise<T>): Promise<T> {
  if (!(work instanceof Promise) || (await finishesWithin(milliseconds, work))) return work;
  throw new Problem("DEADLINE_PASSED", {
    message: `${activity} did not finish within ${milliseconds} ms.`,
    hint: "Let long work go on in the background, or raise startTimeout in etc/serai.cfg.",
  });
}
