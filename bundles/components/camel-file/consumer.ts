import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "caravanserai/internal";
import {
  intervalSchedule,
  isOutage,
  Ticker,
  type Schedule,
  type Consumer,
  type Inlet,
  type Poller,
} from "caravanserai/camel-core";
import { cronSchedule } from "caravanserai/camel-timer";
import type { Inbox, Round } from "./inbox.ts";
import type { FileOptions } from "./options.ts";

const UNIT_MS = { MILLISECONDS: 1, SECONDS: 1e3, MINUTES: 6e4, HOURS: 36e5, DAYS: 864e5 };
/** How much longer than the check interval a scan waits for files that are still changing. */
const GRACE_MS = 20;
/** With `maxMessagesPerPoll`, a longer list than this serves further polls, so that scanning takes a tenth of the time at most. */
const LONG_LIST = 100;
const REST_FOR_EACH_SCAN = 10;

export async function scanSchedule(options: FileOptions, written: ReadonlySet<string>): Promise<Schedule> {
  if (options["scheduler.cron"] !== undefined)
    return cronSchedule(options["scheduler.cron"], options["scheduler.timeZone"]);
  const inUnit = (name: "delay" | "initialDelay"): number =>
    options[name] * (written.has(name) ? UNIT_MS[options.timeUnit] : 1);
  return intervalSchedule(inUnit("initialDelay"), inUnit("delay"), !options.useFixedDelay);
}

/** A scan that takes a second look at new files, for callers whose next scan may be far off or never come. */
async function patientScan(inbox: Inbox, signal: AbortSignal, enough: (round: Round) => boolean): Promise<Round> {
  const round = await inbox.scan();
  if (enough(round) || round.nextIn > inbox.options.readLockCheckInterval + 1000) return round;
  const waited = await sleep(Math.max(round.nextIn, inbox.options.readLockCheckInterval) + GRACE_MS, true, {
    signal,
  }).catch(() => false);
  return waited ? inbox.scan() : round;
}

export function consumeFolder(inbox: Inbox, schedule: Schedule, label: string, inlet: Inlet): Consumer {
  const { options } = inbox;
  const seldom =
    options["scheduler.cron"] !== undefined ||
    options.repeatCount > 0 ||
    options.timeUnit !== "MILLISECONDS" ||
    options.delay > 5000;
  let pausing = new AbortController();
  let firstLook: Promise<unknown> | undefined;
  let filesRemain = false;
  let leftOver: { readonly round: Round; readonly until: number } | undefined;

  async function nextRound(): Promise<NonNullable<typeof leftOver>> {
    const began = performance.now();
    if (leftOver && leftOver.round.ready.length > LONG_LIST && began < leftOver.until) return leftOver;
    if (seldom) return { round: await patientScan(inbox, pausing.signal, () => false), until: 0 };
    return { round: await inbox.scan(), until: performance.now() + (performance.now() - began) * REST_FOR_EACH_SCAN };
  }

  /** True if it took a file. */
  async function takeRound(): Promise<boolean> {
    const {
      round: { ready, nextIn },
      until,
    } = await nextRound();
    leftOver = undefined;
    inlet.outage(undefined);
    const size = Math.min(ready.length, options.maxMessagesPerPoll > 0 ? options.maxMessagesPerPoll : Infinity);
    let taken = 0;
    for (const [index, file] of ready.entries()) {
      if (taken === size) leftOver = { round: { ready: ready.slice(index), nextIn }, until };
      if (ticker.paused || taken === size) break;
      const delivery = await inbox.take(file, () => !ticker.paused);
      if (!delivery) continue;
      const complete = ++taken === size || index === ready.length - 1;
      delivery.x.properties
        .set("CamelBatchIndex", taken - 1)
        .set("CamelBatchSize", size)
        .set("CamelBatchComplete", complete);
      await inlet.run(delivery.x, delivery.settle);
    }
    // A file that has just failed, or was passed over, shows at the next scan.
    filesRemain = nextIn < Infinity || (taken > 0 && (!options.noop || inbox.plan.idempotent));
    if (ready.length === 0 && nextIn === Infinity && options.sendEmptyMessageWhenIdle && !ticker.paused)
      await inlet.run(inlet.createExchange(null));
    return taken > 0;
  }

  function report(error: unknown): void {
    filesRemain = false;
    inlet.outage(isOutage(error) ? error.message : `${label} cannot be read: ${messageOf(error)}`);
  }

  const ticker: Ticker = new Ticker(inlet.scope, schedule, options.repeatCount, async () => {
    try {
      await firstLook;
      while ((await takeRound()) && options.greedy && !ticker.paused);
    } catch (error) {
      report(error);
    }
  });

  return {
    redelivers: true,
    resume() {
      pausing = new AbortController();
      // The files that are there already are watched during the initial delay.
      firstLook ??= inbox.scan().catch(report);
      ticker.resume();
    },
    pause() {
      ticker.pause();
      pausing.abort();
    },
    drain: () => Promise.all([firstLook, ticker.drain()]),
    busy: () =>
      !ticker.ended && (filesRemain || ticker.count === 0 || options.repeatCount > 0 || ticker.drain() !== undefined),
  };
}

/** For `pollEnrich`. A file that is there is taken once it is seen to lie still, even if that outlasts the timeout. */
export function pollFolder(inbox: Inbox): Poller {
  return async (into, timeoutMs, signal) => {
    const deadline = timeoutMs < 0 ? Infinity : performance.now() + timeoutMs;
    for (;;) {
      for (const file of (await patientScan(inbox, signal, ({ ready }) => ready.length > 0)).ready) {
        const delivery = await inbox.take(file, () => !signal.aborted, into);
        if (!delivery) continue;
        into.unit.add(
          {
            commit: () => delivery.settle({ status: "done" }),
            rollback: (error) =>
              delivery.settle({ status: into.unit.aborted || isOutage(error) ? "aborted" : "failed", error }),
          },
          "acknowledge",
        );
        return delivery.x;
      }
      const left = deadline - performance.now();
      if (left <= 0 || !(await sleep(Math.min(inbox.options.delay, left), true, { signal }).catch(() => false)))
        return undefined;
    }
  };
}
