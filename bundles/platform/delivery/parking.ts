import type { Logger } from "caravanserai";
import { clock, Outage } from "caravanserai/internal";
import { outageBackoff } from "./policy.ts";

/**
 * Calls `park` until the dead letter is safe. It rejects only when the signal aborts: the message is then
 * unacknowledged, and comes again. `origin` is its topic or queue, for the log.
 */
export async function parkPatiently(
  park: () => Promise<void>,
  origin: string,
  log: Logger,
  signal: AbortSignal,
): Promise<void> {
  const backoff = outageBackoff();
  for (;;) {
    try {
      return await park();
    } catch (error) {
      const outage = new Outage("The dead-letter queue", error);
      log.warn("A message of %s waits to be parked. %s", origin, outage.message);
      await clock.sleep(backoff.next(outage), signal);
    }
  }
}
