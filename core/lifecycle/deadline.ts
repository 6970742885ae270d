import { Problem } from "../api/index.ts";
import { finishesWithin } from "../internal/clock.ts";
import { isBeingDebugged } from "../loader/debugging.ts";

/** After this long, a slow start or drain goes on in the background and other changes get their turn. */
export const PATIENCE_MS = 300;

/** The time starts anew whenever it has run out and `isExcused` holds. */
export async function withDeadline<T>(
  milliseconds: number,
  activity: string,
  work: T | Promise<T>,
  isExcused = (): boolean => false,
): Promise<T> {
  do {
    if (!(work instanceof Promise) || (await finishesWithin(milliseconds, work))) return work;
  } while (isExcused());
  if (isBeingDebugged()) return work;
  throw new Problem("DEADLINE_PASSED", {
    message: `${activity} did not finish within ${milliseconds} ms.`,
    hint: "Let long work go on in the background, or raise startTimeout in etc/serai.cfg.",
  });
}
