// The records of one generation of the group, from their fetch until they are finished.
import type { KafkaRecord } from "@platformatic/kafka";
import type { Logger } from "caravanserai";
import type { MessageIdentity, Outcome } from "caravanserai/camel-core";
import { Backlog, type Prefetched, type Received } from "caravanserai/delivery";
import { budget } from "caravanserai/internal";
import type { Settings } from "../options.ts";
import type { Partition } from "./partition.ts";
import type { Progress } from "./progress.ts";
import { BatchWaiter, Window } from "./window.ts";

/** The objects that stand for a record while it waits. */
const RECORD_BYTES = 600;
const USUAL_AT_ONCE = 64;

/** One try of a record. */
export interface Delivery extends MessageIdentity {
  readonly record: FetchedRecord;
  readonly count: number;
  /** The route has come to its end, while a step may still hold the record. */
  routed(): void;
  settle(outcome: Outcome): void;
}

/** The route that consumes. */
export interface Receiver {
  take(delivery: Delivery): void;
  /** Resolves once its copy is safe, and rejects only when the signal aborts. */
  park(record: FetchedRecord, cause: string, signal: AbortSignal): Promise<void>;
}

export interface IntakeOwner {
  readonly settings: Settings;
  readonly log: Logger;
  readonly receiver: Receiver | undefined;
}

export class FetchedRecord implements Prefetched<FetchedRecord> {
  readonly count = 1;
  readonly redelivered = false;
  readonly partition: Partition;
  readonly offset: number;
  readonly timestamp: number;
  readonly content: KafkaRecord;
  readonly group: string;
  readonly #intake: Intake;
  /** The partition has another once its offset has been reset. */
  readonly #progress: Progress;
  #waiting = true;

  constructor(intake: Intake, partition: Partition, offset: number, timestamp: number, content: KafkaRecord) {
    const key = intake.ordersByKey ? content.key : undefined;
    this.partition = partition;
    this.offset = offset;
    this.timestamp = timestamp;
    this.content = content;
    this.group = key ? `${partition.name} ${key.toString("latin1")}` : partition.name;
    this.#intake = intake;
    this.#progress = partition.progress;
  }

  get message(): this {
    return this;
  }

  get key(): string {
    return `${this.partition.name}@${this.offset}`;
  }

  get bytes(): number {
    return RECORD_BYTES + this.content.length;
  }

  hold(): void {
    if (this.#waiting) this.#intake.left(this.partition);
    this.#waiting = false;
  }

  ack(): void {
    this.hold();
    this.#progress.finish(this.offset);
    this.#intake.finished(this);
  }

  park(cause: string): void {
    this.#intake.park(this, cause);
  }
}

class Try extends BatchWaiter implements Delivery {
  readonly window: Window;
  readonly #received: Received<FetchedRecord>;
  readonly #intake: Intake;
  #underWay = true;

  constructor(received: Received<FetchedRecord>, intake: Intake) {
    super();
    this.window = intake.window;
    this.#received = received;
    this.#intake = intake;
    intake.underWay++;
  }

  get record(): FetchedRecord {
    return this.#received.message;
  }

  get key(): string {
    return this.#received.key;
  }

  get count(): number {
    return this.#received.count;
  }

  /** It waits for a target that is down, which a rebalance does not wait for. */
  hold(): void {
    this.#rest();
    this.#received.hold();
  }

  routed(): void {
    this.window.end(this);
    this.#received.hold();
  }

  settle(outcome: Outcome): void {
    this.#received.settle(outcome);
    this.#rest();
  }

  #rest(): void {
    this.window.end(this);
    if (this.#underWay) this.#intake.underWay--;
    this.#underWay = false;
  }
}

export class Intake {
  readonly backlog: Backlog<FetchedRecord>;
  readonly window: Window;
  readonly ordersByKey: boolean;
  /** Records that are being routed or parked. */
  underWay = 0;
  readonly #owner: IntakeOwner;
  readonly #hasRoom: () => void;
  readonly #account = budget.account("kafka");
  readonly #closing = new AbortController();

  /** `hasRoom` is called when a partition should be fetched again. */
  constructor(owner: IntakeOwner, hasRoom: () => void) {
    const { consumersCount, maximumRedeliveries, redeliveryDelay, orderBy } = owner.settings;
    this.#owner = owner;
    this.#hasRoom = hasRoom;
    // Camel's consumers each take whole partitions, so whoever counts them expects that order.
    this.ordersByKey = orderBy === undefined ? consumersCount === undefined : orderBy === "key";
    const usual = consumersCount ?? USUAL_AT_ONCE;
    const redelivery = { maximum: maximumRedeliveries, delay: () => redeliveryDelay };
    const resize = (concurrency: number): void => this.backlog.retune({ concurrency, redelivery });
    this.window = new Window(usual, consumersCount !== undefined, resize);
    this.backlog = new Backlog(
      { concurrency: usual, redelivery },
      (received) => owner.receiver!.take(new Try(received, this)),
      () => undefined,
    );
  }

  /** Gives a promise while the records that are here use up their share of the budget. */
  room(signal: AbortSignal): Promise<void> | undefined {
    return this.#account.acquire(0, signal)?.catch(() => undefined);
  }

  add(partition: Partition, offset: number, timestamp: number, content: KafkaRecord): void {
    const record = new FetchedRecord(this, partition, offset, timestamp, content);
    partition.waiting++;
    this.#account.charge(record.bytes);
    this.backlog.add(record);
  }

  left(partition: Partition): void {
    if (partition.waiting-- === this.#owner.settings.maxPollRecords) this.#hasRoom();
  }

  finished(record: FetchedRecord): void {
    if (!this.#closing.signal.aborted) this.#account.release(record.bytes);
  }

  park(record: FetchedRecord, cause: string): void {
    const { receiver } = this.#owner;
    // Its route has been cut off at a drain's deadline, and the next revision may do better.
    if (!receiver) return this.backlog.add(record);
    this.underWay++;
    void receiver
      .park(record, cause, this.#closing.signal)
      .then(
        () => record.ack(),
        () => undefined,
      )
      .finally(() => this.underWay--);
  }

  /** What is unfinished comes again, here or to another member. */
  close(): void {
    this.#closing.abort();
    void this.backlog.close();
    this.#account.release(this.#account.held);
  }
}
