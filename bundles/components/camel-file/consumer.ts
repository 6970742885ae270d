import {
  pollingSource,
  type Consumer,
  type Inlet,
  type Poller,
  type Round as Poll,
  type Schedule,
} from "caravanserai/camel-core";
import { outcomeOf } from "caravanserai/delivery";
import { clock } from "caravanserai/internal";
import type { Inbox, Round } from "./inbox.ts";
import { Lookahead } from "./lookahead.ts";
import type { FoundFile } from "./names.ts";

/** How much longer than the check interval a scan waits for files that are still changing. */
const GRACE_MS = 20;
/**
 * With `maxMessagesPerPoll`, a longer list than this serves further polls, so that scanning takes a tenth of the time
 * at most.
 */
const LONG_LIST = 100;
const REST_FOR_EACH_SCAN = 10;
const LARGEST_AHEAD = 256 * 1024;

/** False if the signal ended the wait. */
function waited(ms: number, signal: AbortSignal): Promise<boolean> {
  return clock.sleep(ms, signal).then(
    () => true,
    () => false,
  );
}

/** A scan that takes a second look at new files, for callers whose next scan may be far off or never come. */
async function patientScan(inbox: Inbox, signal: AbortSignal, enough: (round: Round) => boolean): Promise<Round> {
  const round = await inbox.scan();
  if (enough(round) || round.nextIn > inbox.options.readLockCheckInterval + 1000) return round;
  const wait = Math.max(round.nextIn, inbox.options.readLockCheckInterval) + GRACE_MS;
  return (await waited(wait, signal)) ? inbox.scan() : round;
}

export function consumeFolder(inbox: Inbox, schedule: Schedule, inlet: Inlet): Consumer {
  const { options } = inbox;
  const seldom =
    options["scheduler.cron"] !== undefined ||
    options.repeatCount > 0 ||
    options.timeUnit !== "MILLISECONDS" ||
    options.delay > 5000;
  const lookahead = new Lookahead();
  /** Taking it early moves nothing, fetches nothing, and costs little memory. */
  const isLight = (file: FoundFile): boolean =>
    file.size <= LARGEST_AHEAD && options.preMove === undefined && !inbox.fetched;
  let firstLook: Promise<unknown> | undefined;
  let filesRemain = false;
  let leftOver: { readonly round: Round; readonly until: number } | undefined;

  async function nextRound(signal: AbortSignal): Promise<NonNullable<typeof leftOver>> {
    const began = clock.monotonic();
    if (leftOver && leftOver.round.ready.length > LONG_LIST && began < leftOver.until) return leftOver;
    if (seldom) return { round: await patientScan(inbox, signal, () => false), until: 0 };
    return { round: await inbox.scan(), until: clock.monotonic() + (clock.monotonic() - began) * REST_FOR_EACH_SCAN };
  }

  /** True if it took a file. */
  async function takeRound({ signal, deliver }: Poll): Promise<boolean> {
    await firstLook;
    filesRemain = false;
    const { round, until } = await nextRound(signal);
    const { ready, nextIn } = round;
    leftOver = undefined;
    const size = Math.min(ready.length, options.maxMessagesPerPoll > 0 ? options.maxMessagesPerPoll : Infinity);
    let taken = 0;
    for (const [index, file] of ready.entries()) {
      await (isLight(file) ? lookahead.room() : lookahead.allRouted());
      if (signal.aborted) break;
      if (taken === size) {
        leftOver = { round: { ready: ready.slice(index), nextIn }, until };
        break;
      }
      const delivery = await inbox.take(file, () => !signal.aborted);
      if (!delivery) continue;
      taken++;
      delivery.x.properties
        .set("CamelBatchIndex", taken - 1)
        .set("CamelBatchSize", size)
        .set("CamelBatchComplete", taken === size || index === ready.length - 1);
      lookahead.start(delivery.x, signal, () => deliver(delivery.x, delivery.settlement).routed);
    }
    await lookahead.allRouted();
    // A file that has just failed, or was passed over, shows at the next scan.
    filesRemain = nextIn < Infinity || (taken > 0 && (!options.noop || inbox.plan.idempotent));
    if (ready.length === 0 && nextIn === Infinity && options.sendEmptyMessageWhenIdle && !signal.aborted)
      await inlet.run(inlet.createExchange(null));
    return taken > 0;
  }

  const { repeatCount, greedy } = options;
  const source = pollingSource(inlet, {
    ...inbox.polled,
    messages: inbox.messages,
    schedule,
    repeatCount,
    greedy,
    poll: (round) => takeRound(round).finally(() => lookahead.allRouted()),
  });
  return {
    redelivers: true,
    resume() {
      // The files that are there already are watched during the initial delay.
      firstLook ??= inbox.scan().catch((error: unknown) => source.failed(error));
      source.resume();
    },
    pause: (reason) => source.pause(reason),
    drain: (deadline) => Promise.all([firstLook, source.drain?.(deadline)]),
    busy: () => source.busy?.() === true || (filesRemain && repeatCount === 0),
  };
}

/** For `pollEnrich`. A file that is there is taken once it is seen to lie still, even if that outlasts the timeout. */
export function pollFolder(inbox: Inbox): Poller {
  return async (into, timeoutMs, signal) => {
    const deadline = timeoutMs < 0 ? Infinity : clock.monotonic() + timeoutMs;
    for (;;) {
      for (const file of (await patientScan(inbox, signal, ({ ready }) => ready.length > 0)).ready) {
        const delivery = await inbox.take(file, () => !signal.aborted);
        if (!delivery) continue;
        const { messages } = inbox;
        const { settlement } = delivery;
        messages.begin(settlement.key);
        into.unit.add(
          {
            commit: () => messages.settle(settlement, outcomeOf(undefined)),
            rollback: (error) =>
              messages.settle(settlement, into.unit.aborted ? { status: "aborted" } : outcomeOf(error)),
          },
          "acknowledge",
        );
        return delivery.x;
      }
      const left = deadline - clock.monotonic();
      if (left <= 0 || !(await waited(Math.min(inbox.options.delay, left), signal))) return undefined;
    }
  };
}
