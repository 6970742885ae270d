import type { Poller, RunningSite } from "caravanserai/camel-core";
import { outcomeOf } from "caravanserai/delivery";
import { flowClock } from "caravanserai/internal";
import type { Link, Received, ReceiveOptions } from "caravanserai/jms-client";
import { Binding } from "./binding.ts";
import type { Settings } from "./options.ts";

/** A message takes a moment to arrive even when it is there, so "no wait" waits this long. */
const SHORTEST_WAIT_MS = 50;

/** Takes messages only while an exchange waits for one, and settles each with that exchange's unit of work. */
export async function poll(
  link: Link,
  options: ReceiveOptions,
  settings: Settings,
  site: RunningSite,
): Promise<Poller> {
  const binding = new Binding(settings);
  const waiting = new Set<(received?: Received) => void>();
  const subscription = await link.subscribe(
    { ...options, concurrency: 1, prefetch: options.prefetch ?? 1 },
    site,
    (received) => {
      const [first] = waiting;
      if (first) first(received);
      else received.giveBack();
    },
  );

  return async (into, timeoutMs, signal) => {
    await link.ready();
    const received = await new Promise<Received | undefined>((resolve) => {
      const giveUp = (): void => take(undefined);
      const timer = timeoutMs < 0 ? undefined : flowClock.after(Math.max(timeoutMs, SHORTEST_WAIT_MS), giveUp);
      function take(taken: Received | undefined): void {
        timer?.cancel();
        signal.removeEventListener("abort", giveUp);
        waiting.delete(take);
        if (waiting.size === 0) subscription.pause();
        resolve(taken);
      }
      signal.addEventListener("abort", giveUp);
      waiting.add(take);
      if (signal.aborted) giveUp();
      else subscription.resume();
    });
    if (!received) return undefined;
    received.hold();
    into.unit.add(
      {
        commit: () => received.ack(),
        rollback: (error) => (into.unit.aborted ? received.giveBack() : received.settle(outcomeOf(error))),
      },
      "acknowledge",
    );
    const x = site.createExchange();
    binding.read(x, received.message, received);
    return x;
  };
}
