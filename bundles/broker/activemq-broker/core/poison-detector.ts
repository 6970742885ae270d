import { flowClock, Fifo } from "caravanserai/internal";
import type { Alarm } from "./alarms.ts";
import type { Context } from "./context.ts";
import { failuresOf, ISOLATED, ONE_FAILURE, SPILLED, STARTED, SUSPECT, type Entry } from "./entry.ts";
import type { Queue } from "./queue.ts";
import { FIRST_QUEUE_TAG, RUNNING_TAG } from "./storage.ts";

/** A crash loses the acks of at most a turn or two of the dispatcher, so its cause is this near the front of its queue. */
const WATCHED_PER_QUEUE = 2000;
/** A suspect may be waiting for another's reply, so the next one starts after this long all the same. */
const ALONE_MS = 10_000;
/** For all isolated messages together, since one may be held until the next arrives. */
const ISOLATION_MS = 300_000;

/** What the detector needs of a delivery. */
interface Watched {
  readonly queue: Queue;
  readonly entry: Entry;
  readonly settled: boolean;
  reject(cause: string): boolean;
}

type Needs = Pick<Context, "storage" | "delays" | "reporter">;

/**
 * Finds the message whose consumer kills the process, at no cost to ordinary deliveries. After a crash, the first messages of each
 * queue are marked on disk before a consumer in this process gets them. Those that are marked at the next crash are suspects, and
 * run one at a time. A crash counts as a failure only of a message that it singles out. Suspects can still overlap, when they are slow
 * or a step holds them; those that did at a crash are isolated, and each is then settled before the next starts.
 */
export class PoisonDetector {
  readonly #context: Needs;
  readonly #watched = new WeakMap<Queue, number>();
  readonly #waitingSuspects = new Fifo<() => void>();
  #alone: { readonly delivery: Watched; readonly alarm: Alarm } | undefined;
  readonly #isolationEnds = flowClock.monotonic() + ISOLATION_MS;
  /** The newest record that was there at the crash; 0 after a clean stop. */
  #newestAtCrash = 0;
  /** The record under `RUNNING_TAG`, or 0. */
  #running = 0;

  /** Before the queues are restored, since it changes their marks. */
  constructor(context: Needs) {
    this.#context = context;
    this.#examineLastStop();
  }

  /** There is something to store messages for, so from now on a crash must show. */
  begin(): void {
    this.#running ||= this.#context.storage.store.add(RUNNING_TAG, Buffer.alloc(0));
  }

  end(): void {
    this.#context.storage.store.remove(this.#running);
  }

  concerns({ entry: { record, mark }, queue }: Watched): boolean {
    if (mark & SUSPECT) return true;
    return (
      record !== 0 &&
      record <= this.#newestAtCrash &&
      (mark & SPILLED) === 0 &&
      (this.#watched.get(queue) ?? 0) < WATCHED_PER_QUEUE
    );
  }

  /** Calls `proceed` once, when the consumer may have the message or it has been settled meanwhile. */
  watch(delivery: Watched, proceed: () => void): void {
    const context = this.#context;
    const { entry, queue } = delivery;
    const suspect = (entry.mark & SUSPECT) !== 0;
    const start = (): void => {
      if (delivery.settled) return context.reporter.later(proceed);
      if (suspect)
        this.#alone = {
          delivery,
          alarm: context.delays.at(this.#aloneUntil(delivery), () => this.#startNextSuspect(delivery)),
        };
      context.storage.setMark(entry, entry.mark | STARTED);
      context.storage.store.flush(proceed);
    };
    const { limit } = queue.redelivery;
    if (suspect && limit >= 0 && failuresOf(entry) > limit)
      delivery.reject(`Delivery failed ${failuresOf(entry)} times: the container died while it was being processed.`);
    this.#watched.set(queue, (this.#watched.get(queue) ?? 0) + 1);
    if (suspect && this.#alone && !delivery.settled) this.#waitingSuspects.push(start);
    else start();
  }

  /** The process has outlived this delivery. */
  ended(delivery: Watched): void {
    this.#context.storage.setMark(delivery.entry, delivery.entry.mark & ~STARTED);
    this.#startNextSuspect(delivery);
  }

  /** Its consumer is free for the next message. */
  held(delivery: Watched): void {
    if (!this.#isIsolated(delivery)) this.#startNextSuspect(delivery);
  }

  #isIsolated({ entry }: Watched): boolean {
    return (entry.mark & ISOLATED) !== 0 && flowClock.monotonic() < this.#isolationEnds;
  }

  #aloneUntil(delivery: Watched): number {
    return Math.max(flowClock.monotonic() + ALONE_MS, this.#isIsolated(delivery) ? this.#isolationEnds : 0);
  }

  #startNextSuspect(delivery: Watched): void {
    if (this.#alone?.delivery !== delivery) return;
    this.#alone.alarm.cancel();
    this.#alone = undefined;
    while (!this.#alone && this.#waitingSuspects.length > 0) this.#waitingSuspects.shift()!();
  }

  #examineLastStop(): void {
    const { store } = this.#context.storage;
    const started: { record: number; mark: number }[] = [];
    let newest = 0;
    store.forEach((record, tag, mark) => {
      newest = record;
      if (tag === RUNNING_TAG) this.#running = record;
      else if (tag >= FIRST_QUEUE_TAG && mark & STARTED) started.push({ record, mark });
    });
    if (this.#running !== 0) this.#newestAtCrash = newest;
    const candidates = started.length === 1 ? started : started.filter(({ mark }) => mark & SUSPECT);
    const culprit = candidates.length === 1 ? candidates[0]!.record : undefined;
    for (const { record, mark } of started) {
      const suspicion = culprit === undefined && mark & SUSPECT ? ISOLATED : SUSPECT;
      store.setMark(record, ((mark & ~STARTED) | suspicion) + (record === culprit ? ONE_FAILURE : 0));
    }
    if (candidates.length < 2) return;
    this.#context.reporter.warnRarely(
      "crashes",
      `${candidates.length} messages were under way at several crashes in a row. To find the cause, routes now get them one at a time.`,
    );
  }
}
