// A source that first lists what is there, and then fetches each message's content, as from a bucket or a mailbox.
import type { Values } from "caravanserai";
import { outcomeOf } from "caravanserai/delivery";
import { isOutage, isShortage, messageOf, permanent } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { keepStream, type LazyBody } from "caravanserai/values";
import type { Consumer, Inlet } from "../spi/component.ts";
import { doublingRetry, pollSchedule, type POLL_OPTIONS, type RETRY_OPTIONS } from "./poll-options.ts";
import { PolledMessages, type PolledMessage } from "./polled-messages.ts";
import { pollingSource, type Round } from "./polling.ts";

export interface Fetch {
  /** Aborts when the source is paused. */
  readonly signal: AbortSignal;
  /** As `keepStream`, and what it has kept is let go if the message is not routed after all. */
  readonly keep: (content: AsyncIterable<Uint8Array | string>) => Promise<Buffer | LazyBody>;
}

export interface ListedMessage extends Pick<PolledMessage, "key" | "name" | "location"> {
  /** Gives the exchange its body and headers. False if the message has gone or changed since it was listed. */
  fill(x: Exchange, fetch: Fetch): Promise<boolean>;
  acknowledge(x: Exchange): unknown;
}

export interface FetchingOptions {
  readonly kind: string;
  readonly origin: string;
  readonly options: Values<typeof POLL_OPTIONS & typeof RETRY_OPTIONS> & { readonly maxMessagesPerPoll: number };
  readonly written: ReadonlySet<string>;
  /** In the order to take them. It is read only as far as a poll needs. */
  list(signal: AbortSignal): AsyncIterable<ListedMessage>;
}

/** A server that is well and refuses this would refuse it again, and each further try would repeat the route's work. */
async function putAway(listed: ListedMessage, x: Exchange): Promise<void> {
  try {
    await listed.acknowledge(x);
  } catch (error) {
    if (isOutage(error) || isShortage(error)) throw error;
    throw permanent(new Error(`It has been routed, but cannot be put away: ${messageOf(error)}`, { cause: error }));
  }
}

export function fetchingSource(inlet: Inlet, { kind, origin, options, written, list }: FetchingOptions): Consumer {
  const polled = { kind, origin, retry: doublingRetry(options) };
  const messages = new PolledMessages(inlet, polled);
  const most = options.maxMessagesPerPoll > 0 ? options.maxMessagesPerPoll : Infinity;
  let moreMayCome = false;

  /** Content that cannot be fetched from a server that is well is that message's failure. */
  async function take(listed: ListedMessage, { signal, deliver }: Round): Promise<void> {
    const x = inlet.createExchange(null);
    const message = (): PolledMessage => {
      const { key, name, location } = listed;
      return { key, name, location, acknowledge: () => putAway(listed, x) };
    };
    const releases: (() => unknown)[] = [];
    const keeper = { unit: { afterwards: (release: () => unknown): unknown => releases.push(release) } };
    let isFilled = false;
    try {
      isFilled = await listed.fill(x, { signal, keep: (content) => keepStream(content, keeper) });
    } catch (error) {
      if (!signal.aborted && (isOutage(error) || isShortage(error))) throw error;
      if (!signal.aborted) await messages.settle(message(), outcomeOf(error));
    } finally {
      if (!isFilled || signal.aborted) await Promise.all(releases.map((release) => release()));
    }
    if (!isFilled || signal.aborted) return;
    for (const release of releases) x.unit.afterwards(release);
    await deliver(x, message()).routed;
  }

  async function poll(round: Round): Promise<boolean> {
    const { signal } = round;
    let taken = 0;
    try {
      for await (const listed of list(signal)) {
        if (!round.wants(listed.key)) continue;
        moreMayCome = true;
        await take(listed, round);
        taken++;
        if (signal.aborted || taken === most) return true;
      }
    } catch (error) {
      if (signal.aborted) return false;
      throw error;
    }
    round.sawAll();
    moreMayCome = taken > 0 || messages.nextRetryIn < Infinity;
    if (taken === 0 && options.sendEmptyMessageWhenIdle && !signal.aborted) await inlet.run(inlet.createExchange(null));
    return taken > 0;
  }

  const { repeatCount, greedy } = options;
  const schedule = pollSchedule(options, written);
  const source = pollingSource(inlet, { ...polled, messages, schedule, repeatCount, greedy, poll });
  return {
    redelivers: true,
    resume: () => source.resume(),
    pause: (reason) => source.pause(reason),
    drain: (deadline) => source.drain?.(deadline),
    busy: () => source.busy?.() === true || (moreMayCome && repeatCount === 0),
  };
}
