import { decodeMessage, type Message } from "caravanserai/activemq-broker";
import { Attempt, Backlog, PrefetchWindow, type Outcome, type Pace, type Prefetched } from "caravanserai/delivery";
import { clock, isPermanent, messageOf } from "caravanserai/internal";
import type { Lane } from "caravanserai/journal";
import type { Received, ReceiveOptions } from "../api.ts";
import type { Receiver } from "../provider.ts";
import { DETAILS_EACH, type SessionWrites, type Shipment } from "./protocol.ts";

/** A backlog is worked off in slices of this long, so that acknowledgements leave and the worker is seen to live. */
const SLICE_MS = 50;
/** And of this share of the window, so that both processes have work at the same time. */
const SLICE_OF_WINDOW = 1 / 4;

/** A message that the main process has sent ahead. */
export class RemoteMessage implements Prefetched<Message> {
  readonly receiver: RemoteReceiver;
  readonly id: number;
  readonly message: Message;
  readonly count: number;
  readonly redelivered: boolean;
  readonly #brokerKey: number;
  readonly #bytes: number;
  #acked = false;

  constructor(receiver: RemoteReceiver, id: number, bytes: Buffer, details: readonly number[], at: number) {
    this.receiver = receiver;
    this.id = id;
    this.message = decodeMessage(bytes);
    this.#bytes = bytes.length;
    this.#brokerKey = details[at]!;
    this.count = details[at + 1]!;
    this.redelivered = details[at + 2] === 1;
  }

  get key(): string {
    return `${this.message.id} (#${this.#brokerKey})`;
  }

  get group(): string | undefined {
    return this.message.groupId;
  }

  /** A transaction acknowledges it before its try has ended. */
  ack(): void {
    if (this.#acked) return;
    this.#acked = true;
    this.receiver.lane.write("ack", this.receiver.id, this.id);
    this.receiver.window?.settled(this.#bytes);
  }

  park(cause: string): void {
    this.receiver.lane.write("park", this.receiver.id, this.id, cause);
  }

  hold(): void {
    this.receiver.lane.write("hold", this.receiver.id, this.id);
  }

  countFailure(): void {
    this.receiver.lane.write("countFailure", this.receiver.id, this.id);
  }

  /** The broker deals with one that has expired. */
  dismiss(): boolean {
    const { expiration } = this.message;
    if (expiration <= 0 || expiration > clock.now()) return false;
    this.receiver.lane.write("giveBack", this.receiver.id, this.id);
    return true;
  }
}

/** A try whose failure the broker counts and retries, by the queue's own policy. */
class BrokerTry implements Received {
  readonly attempt: Attempt<Message>;
  readonly message: Message;
  readonly count: number;
  readonly redelivered: boolean;

  constructor(attempt: Attempt<Message>) {
    this.attempt = attempt;
    this.message = attempt.message;
    this.count = attempt.count;
    this.redelivered = attempt.redelivered;
  }

  get key(): string {
    return this.attempt.key;
  }

  ack(): void {
    this.attempt.ack();
  }

  hold(): void {
    this.attempt.hold();
  }

  giveBack(): void {
    this.settle({ status: "aborted" });
  }

  settle({ status, error, uncountedTries = 0 }: Outcome): void {
    if (status === "done") return this.ack();
    const remote = remoteMessageOf(this);
    if (!remote) return;
    const { receiver, id, group } = remote;
    const failure = { message: messageOf(error), permanent: isPermanent(error), uncountedTries };
    if (status === "failed") receiver.lane.write("fail", receiver.id, id, failure);
    else receiver.lane.write("giveBack", receiver.id, id);
    // It comes again, and those that were sent ahead must not pass it.
    const keepsOrder = receiver.concurrency === 1 || group !== undefined;
    if (keepsOrder && !failure.permanent) receiver.recall();
    this.attempt.finish();
  }
}

/** Nothing once it is settled, or has gone back to its queue. */
export function remoteMessageOf(received: Received): RemoteMessage | undefined {
  const attempt = received instanceof BrokerTry ? received.attempt : (received as Attempt<Message>);
  return attempt.prefetched as RemoteMessage | undefined;
}

/** A worker's end of a receiver. The main process sends messages ahead, at the pace of the route. */
export class RemoteReceiver implements Receiver {
  readonly id: number;
  readonly lane: Lane<SessionWrites>;
  readonly window: PrefetchWindow | undefined;
  readonly ended: (cause: unknown) => void;
  concurrency: number;
  readonly #backlog: Backlog<Message>;
  readonly #onMessage: (received: Received) => void;
  readonly #prefetch: number;
  #ownPolicy: boolean;
  #paused = true;
  #recalls = 0;
  #lastSeen = 0;
  #slice: { readonly until: number; left: number } | undefined;

  constructor(
    id: number,
    lane: Lane<SessionWrites>,
    options: ReceiveOptions,
    events: { onMessage(received: Received): void; ended(cause: unknown): void; closed(): void },
  ) {
    const { concurrency, prefetch, redelivery } = options;
    this.id = id;
    this.lane = lane;
    this.ended = (cause) => events.ended(cause);
    this.concurrency = concurrency;
    this.#onMessage = (received) => events.onMessage(received);
    this.#ownPolicy = redelivery !== undefined;
    this.#prefetch = prefetch ?? 0;
    if (prefetch === undefined) this.window = new PrefetchWindow(concurrency, () => this.#resize());
    const close = (): void => {
      this.recall();
      lane.write("close", id);
      events.closed();
    };
    this.#backlog = new Backlog(options, (received) => this.#start(received as Attempt<Message>), close);
  }

  get size(): number {
    return Math.max(this.window?.size ?? this.#prefetch, this.concurrency);
  }

  get idle(): boolean {
    return this.#backlog.idle;
  }

  add({ recalls, firstId, details, messages }: Shipment): void {
    // They left before the main process knew of the recall, which takes them too.
    if (recalls !== this.#recalls) return;
    let offset = 0;
    for (let at = 0; at < details.length; at += DETAILS_EACH) {
      const end = offset + details[at + 3]!;
      this.#lastSeen = firstId + at / DETAILS_EACH;
      this.#backlog.add(new RemoteMessage(this, this.#lastSeen, messages.subarray(offset, end), details, at));
      offset = end;
    }
  }

  /** Returns all that has not been started to its queue. */
  recall(): void {
    const ids = this.#backlog.takeWaiting().map((waiting) => (waiting as RemoteMessage).id);
    this.#recalls++;
    this.lane.write("recall", this.id, ids, this.#lastSeen);
  }

  pause(): void {
    if (this.#paused) return;
    this.#paused = true;
    this.#backlog.pause();
    this.lane.write("pause", this.id);
    this.recall();
  }

  resume(): void {
    this.#paused = false;
    this.#backlog.resume();
    this.lane.write("resume", this.id);
  }

  retune(pace: Pace): void {
    this.concurrency = pace.concurrency;
    this.#ownPolicy = pace.redelivery !== undefined;
    this.#backlog.retune(pace);
    this.#resize();
  }

  close(): Promise<void> | void {
    this.pause();
    return this.#backlog.closed ? undefined : this.#backlog.close();
  }

  #resize(): void {
    this.lane.write("resize", this.id, this.size);
  }

  #start(attempt: Attempt<Message>): void {
    this.#slice ??= this.#beginSlice();
    const slice = this.#slice;
    this.#onMessage(this.#ownPolicy ? attempt : new BrokerTry(attempt));
    if (--slice.left <= 0 || clock.monotonic() > slice.until) this.#backlog.pause();
  }

  #beginSlice(): { until: number; left: number } {
    setImmediate(() => {
      this.#slice = undefined;
      // A turn later, since this turn's writes have yet to leave.
      setImmediate(() => this.#paused || this.#backlog.resume());
    });
    const left = Math.max(this.size * SLICE_OF_WINDOW, this.concurrency);
    return { until: clock.monotonic() + SLICE_MS, left };
  }
}
