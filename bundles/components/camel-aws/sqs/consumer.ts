import type { Message } from "@aws-sdk/client-sqs";
import { parkCopy, type Consumer, type Inlet, type PauseReason } from "caravanserai/camel-core";
import { Backlog, outageBackoff, PrefetchWindow, type Received } from "caravanserai/delivery";
import { clock, isOutage, messageOf, Outage, type Timer } from "caravanserai/internal";
import { headersOf, propertiesOf } from "./binding.ts";
import { Leases, type Lease } from "./leases.ts";
import { MOST_IN_BATCH, type SqsOptions } from "./options.ts";
import type { Queue } from "./queue.ts";

/** A queue that takes no deletions is read no further than this, or each message would be routed again and again. */
const MOST_UNDELETED = 1000;
const BRIEF_WAIT_SECONDS = 1;
const GRACE_MS = 2000;

/** The signal that `work` gets aborts this long after the given one. */
async function withGrace<T>(signal: AbortSignal, ms: number, work: (cutOff: AbortSignal) => Promise<T>): Promise<T> {
  const cutOff = new AbortController();
  let timer: Timer | undefined;
  const begin = (): void => {
    timer = clock.after(ms, () => cutOff.abort());
  };
  signal.addEventListener("abort", begin);
  try {
    return await work(cutOff.signal);
  } finally {
    signal.removeEventListener("abort", begin);
    timer?.cancel();
  }
}

export class QueueConsumer implements Consumer {
  readonly redelivers = true;
  readonly #options: SqsOptions;
  readonly #queue: Queue;
  readonly #inlet: Inlet;
  readonly #leases: Leases;
  readonly #backlog: Backlog<Message>;
  readonly #window: PrefetchWindow;
  readonly #backoff = outageBackoff();
  readonly #closing = new AbortController();
  /** Received, and not yet tried. */
  readonly #unstarted = new Set<Lease>();
  readonly #parking = new Set<Promise<unknown>>();
  #unsettled = 0;
  #reading: AbortController | undefined;
  #loop: Promise<void> | undefined;
  #wake: (() => void) | undefined;
  #isPaused = true;
  #isEmpty = false;

  constructor(options: SqsOptions, queue: Queue, inlet: Inlet) {
    const { concurrentConsumers: concurrency, maxAttempts, retryDelay, visibilityTimeout } = options;
    const wake = (): void => this.#wake?.();
    this.#options = options;
    this.#queue = queue;
    this.#inlet = inlet;
    this.#leases = new Leases(queue, visibilityTimeout, inlet.log, wake);
    this.#window = new PrefetchWindow(concurrency, wake);
    this.#backlog = new Backlog(
      { concurrency, redelivery: { maximum: maxAttempts - 1, delay: () => retryDelay } },
      (received) => this.#route(received),
      () => this.#leases.close(),
    );
    inlet.scope.own(`consumer of ${queue.name}`, () => this.#close());
  }

  resume(): void {
    this.#isPaused = false;
    this.#backlog.resume();
    this.#wake?.();
    if (this.#reading) return;
    this.#reading = new AbortController();
    const { signal } = this.#reading;
    this.#loop = Promise.resolve(this.#loop).then(() => this.#read(signal));
  }

  /** What a request brings just as it is cut off stays hidden for a while, so a pause for an outage lets it end. */
  pause(reason: PauseReason): Promise<void> | undefined {
    this.#isPaused = true;
    this.#backlog.pause();
    if (reason === "outage") return undefined;
    this.#stopReading();
    return reason === "suspend" ? this.#releaseUnstarted() : undefined;
  }

  async drain(): Promise<void> {
    await Promise.all([this.#loop, ...this.#parking]);
  }

  busy(): boolean {
    return this.#unsettled > 0 || !this.#isEmpty;
  }

  #stopReading(): void {
    this.#reading?.abort();
    this.#reading = undefined;
    this.#wake?.();
  }

  /** A suspension may last, and other consumers may be free. */
  async #releaseUnstarted(): Promise<void> {
    await this.#loop;
    const unstarted = [...this.#unstarted];
    this.#unstarted.clear();
    this.#unsettled -= unstarted.length;
    await this.#leases.release(unstarted);
  }

  async #close(): Promise<void> {
    this.#stopReading();
    this.#closing.abort();
    await this.drain();
    await this.#backlog.close();
  }

  async #read(signal: AbortSignal): Promise<void> {
    // Only a request after an empty one waits. So a server that is back shows at once.
    let waits = false;
    while (!signal.aborted) {
      const room = this.#isPaused || this.#leases.undeleted > MOST_UNDELETED ? 0 : this.#window.size - this.#unsettled;
      try {
        if (room > 0) waits = (await this.#receive(room, waits, signal)) === 0;
        else await this.#change();
      } catch (error) {
        waits = false;
        if (!signal.aborted) await this.#backOff(error, signal);
      }
    }
  }

  #change(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }

  async #backOff(error: unknown, signal: AbortSignal): Promise<void> {
    const outage = isOutage(error)
      ? error
      : new Outage(`The SQS queue ${this.#queue.name}`, error, undefined, { trouble: "cannot be read" });
    this.#inlet.outage(messageOf(outage));
    await clock.sleep(this.#backoff.next(outage), signal).catch(() => undefined);
  }

  /** Gives how many came. */
  async #receive(room: number, waits: boolean, signal: AbortSignal): Promise<number> {
    const { maxMessagesPerPoll, waitTimeSeconds, visibilityTimeout } = this.#options;
    // A queue may hand messages to a request that was cut off. So while there are any here to let go, none waits long.
    const longestWait = this.#unsettled > 0 ? BRIEF_WAIT_SECONDS : waitTimeSeconds;
    const WaitTimeSeconds = waits ? longestWait : 0;
    const graceMs = WaitTimeSeconds > BRIEF_WAIT_SECONDS ? 0 : GRACE_MS;
    const request = {
      MaxNumberOfMessages: Math.min(room, MOST_IN_BATCH, maxMessagesPerPoll > 0 ? maxMessagesPerPoll : Infinity),
      WaitTimeSeconds,
      VisibilityTimeout: visibilityTimeout,
      MessageAttributeNames: ["All"],
      MessageSystemAttributeNames: ["All" as const],
    };
    const { Messages = [] } = await withGrace(signal, graceMs, (cutOff) =>
      this.#queue.call(cutOff, (sqs, QueueUrl, how) => sqs.receiveMessage({ QueueUrl, ...request }, how)),
    );
    this.#backoff.reset();
    this.#inlet.outage(undefined);
    this.#isEmpty = Messages.length === 0;
    for (const message of Messages) this.#accept(message);
    return Messages.length;
  }

  #accept(message: Message): void {
    const lease = this.#leases.add(message.MessageId!, message.ReceiptHandle!);
    if (!lease) return;
    let isStarted = false;
    let isHeld = false;
    const ack = (): void => {
      this.#unsettled--;
      if (isHeld) this.#window.released();
      this.#window.settled(message.Body?.length ?? 0);
      this.#leases.finish(lease);
      this.#wake?.();
    };
    this.#unsettled++;
    this.#unstarted.add(lease);
    this.#backlog.add({
      message,
      key: lease.id,
      group: this.#queue.isFifo ? message.Attributes?.MessageGroupId : undefined,
      // The queue's own count includes receipts that were never tried.
      count: 1,
      redelivered: Number(message.Attributes?.ApproximateReceiveCount) > 1,
      ack,
      park: (cause) => this.#park(message, cause, ack),
      hold: () => {
        if (!isHeld) this.#window.held();
        isHeld = true;
      },
      dismiss: () => {
        isStarted ||= this.#unstarted.delete(lease);
        return !isStarted;
      },
    });
  }

  #route(received: Received<Message>): void {
    const { message } = received;
    const x = this.#inlet.createExchange(message.Body);
    for (const [name, value] of Object.entries(headersOf(message))) x.headers.set(name, value);
    for (const [name, value] of Object.entries(propertiesOf(message))) x.properties.set(name, value);
    void this.#inlet.run(x, (outcome) => received.settle(outcome), received);
  }

  #park(message: Message, cause: string, ack: () => void): void {
    const { ctx, routeAddress: route } = this.#inlet;
    const content = { headers: headersOf(message), properties: propertiesOf(message), body: message.Body };
    const copy = {
      kind: "sqs",
      name: message.MessageId!,
      origin: `aws2-sqs:${this.#queue.name}`,
      cause,
      route,
      content,
    };
    const parking = parkCopy(ctx, copy, this.#closing.signal)
      .then(ack, () => undefined)
      .finally(() => this.#parking.delete(parking));
    this.#parking.add(parking);
  }
}
