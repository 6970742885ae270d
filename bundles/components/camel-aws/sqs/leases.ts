// The messages that a consumer has received. SQS hides each for a time, which is renewed until it is deleted.
import type { Logger } from "caravanserai";
import { outageBackoff } from "caravanserai/delivery";
import { clock, isOutage, messageOf, Mutex, type Timer } from "caravanserai/internal";
import { MOST_IN_BATCH } from "./options.ts";
import type { Queue } from "./queue.ts";

/** So many chances to renew a lease before it runs out. */
const RENEWALS_IN_A_LEASE = 4;
/** A stop does not wait longer for a queue that does not answer. What is left comes again by itself. */
const LAST_CALLS_MS = 3000;

export interface Lease {
  readonly id: string;
  /** Only that of the latest receipt is sure to work. */
  receipt: string;
  renewedAt: number;
}

function batchesOf(leases: readonly Lease[]): Lease[][] {
  const count = Math.ceil(leases.length / MOST_IN_BATCH);
  return Array.from({ length: count }, (_, index) => leases.slice(index * MOST_IN_BATCH, (index + 1) * MOST_IN_BATCH));
}

export class Leases {
  readonly #queue: Queue;
  readonly #seconds: number;
  readonly #log: Logger;
  readonly #changed: () => void;
  readonly #held = new Map<string, Lease>();
  readonly #finished = new Set<Lease>();
  readonly #deletions = new Mutex();
  /** A renewal that overtook a release would hide the message again. */
  readonly #visibility = new Mutex();
  readonly #renewal: Timer;
  readonly #closing = new AbortController();
  readonly #closed = new AbortController();

  /** `changed` is called when there are fewer. */
  constructor(queue: Queue, seconds: number, log: Logger, changed: () => void) {
    this.#queue = queue;
    this.#seconds = seconds;
    this.#log = log;
    this.#changed = changed;
    const period = (seconds * 1000) / RENEWALS_IN_A_LEASE;
    this.#renewal = clock.every(period, () => this.#renewOlderThan(period), { background: true });
  }

  /** Those that are finished, and not yet deleted. */
  get undeleted(): number {
    return this.#finished.size;
  }

  /** Nothing if that message is here already, as when its lease ran out during an outage. */
  add(id: string, receipt: string): Lease | undefined {
    const known = this.#held.get(id);
    const lease = Object.assign(known ?? { id }, { receipt, renewedAt: clock.monotonic() });
    this.#held.set(id, lease);
    return known ? undefined : lease;
  }

  /** Those that finish while a deletion is under way share the next. */
  finish(lease: Lease): void {
    this.#finished.add(lease);
    if (this.#finished.size === 1 || !this.#deletions.busy) void this.#deletions.run(() => this.#deleteFinished());
  }

  /** Lets any consumer have them at once. */
  release(leases: readonly Lease[]): Promise<void> {
    for (const { id } of leases) this.#held.delete(id);
    return this.#visibility.run(() => this.#hide(leases, 0));
  }

  async close(): Promise<void> {
    this.#renewal.cancel();
    this.#closing.abort();
    const patience = clock.after(LAST_CALLS_MS, () => this.#closed.abort());
    // Deletions come first, or a FIFO queue would hand out a finished message again.
    await this.#deletions.run(() => this.#deleteFinished());
    await this.release([...this.#held.values()].filter((lease) => !this.#finished.has(lease)));
    patience.cancel();
    this.#closed.abort();
  }

  #renewOlderThan(ms: number): void {
    if (this.#visibility.busy) return;
    const due = [...this.#held.values()].filter(({ renewedAt }) => clock.monotonic() - renewedAt >= ms / 2);
    if (due.length > 0) void this.#visibility.run(() => this.#hide(due, this.#seconds));
  }

  async #hide(leases: readonly Lease[], VisibilityTimeout: number): Promise<void> {
    const hideBatch = async (batch: Lease[]): Promise<void> => {
      const askedAt = clock.monotonic();
      const Entries = batch.map(({ receipt }, index) => ({
        Id: String(index),
        ReceiptHandle: receipt,
        VisibilityTimeout,
      }));
      const { Failed = [] } = await this.#queue.call(this.#closed.signal, (sqs, QueueUrl, how) =>
        sqs.changeMessageVisibilityBatch({ QueueUrl, Entries }, how),
      );
      for (const lease of batch) lease.renewedAt = askedAt;
      const isStillWanted = (lease: Lease): boolean => this.#held.has(lease.id) && !this.#finished.has(lease);
      const lost = Failed.find(({ Id }) => isStillWanted(batch[Number(Id)]!));
      if (lost) throw new Error(lost.Message ?? lost.Code);
    };
    const outcomes = await Promise.allSettled(batchesOf(leases).map(hideBatch));
    const failure = outcomes.find((outcome) => outcome.status === "rejected");
    if (failure && VisibilityTimeout > 0 && !this.#closing.signal.aborted)
      this.#log.warn(
        "Messages of %s may be routed twice, since they cannot be kept hidden: %s",
        this.#queue.name,
        messageOf(failure.reason),
      );
  }

  async #deleteFinished(): Promise<void> {
    const backoff = outageBackoff();
    while (this.#finished.size > 0) {
      try {
        await Promise.all(batchesOf([...this.#finished]).map((batch) => this.#delete(batch)));
      } catch (error) {
        if (this.#closing.signal.aborted) return;
        this.#log.warn("Finished messages wait to be deleted. %s", messageOf(error));
        const wait = isOutage(error) ? backoff.next(error) : this.#seconds * 1000;
        await clock.sleep(wait, this.#closing.signal).catch(() => undefined);
      }
    }
  }

  async #delete(batch: readonly Lease[]): Promise<void> {
    const Entries = batch.map(({ receipt }, index) => ({ Id: String(index), ReceiptHandle: receipt }));
    const { Failed = [] } = await this.#queue.call(this.#closed.signal, (sqs, QueueUrl, how) =>
      sqs.deleteMessageBatch({ QueueUrl, Entries }, how),
    );
    for (const { Id, Code, Message } of Failed)
      this.#log.warn("The message %s is done, but may come again: %s", batch[Number(Id)]!.id, Message ?? Code);
    for (const [index, lease] of batch.entries()) {
      // One that has come again meanwhile is deleted once more, by its new receipt.
      if (lease.receipt !== Entries[index]!.ReceiptHandle) continue;
      this.#finished.delete(lease);
      this.#held.delete(lease.id);
    }
    this.#changed();
  }
}
