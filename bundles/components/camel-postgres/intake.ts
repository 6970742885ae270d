// What a server has sent, from its arrival until a route is done with it.
import type { BundleContext } from "caravanserai";
import { parkCopy, type Inlet } from "caravanserai/camel-core";
import { Backlog, type Prefetched, type Received, type RouteAddress } from "caravanserai/delivery";
import { budget } from "caravanserai/internal";
import type { ServerLink } from "caravanserai/jdbc";

/** Reading further ahead gains nothing, and makes the garbage collector keep what it could drop. */
const READ_AHEAD_BYTES = 1 << 20;
const MOST_HELD_BYTES = 64 << 20;
/** What a message costs besides its content. */
const MESSAGE_BYTES = 256;

export interface HeaderSink {
  set(name: string, value: unknown): unknown;
}

export interface Arrival {
  readonly key: string;
  /** For people. */
  readonly name: string;
  readonly bytes: number;
  /** Sets the headers and gives the body. Each try gets its own, since a route may change them. */
  open(headers: HeaderSink): unknown;
}

class Waiting implements Prefetched<Arrival> {
  readonly count = 1;
  readonly redelivered = false;
  readonly message: Arrival;
  readonly done: () => void;
  readonly #intake: Intake;
  /** No try has begun yet. */
  ahead = true;

  constructor(intake: Intake, message: Arrival, done: () => void) {
    this.#intake = intake;
    this.message = message;
    this.done = done;
  }

  get key(): string {
    return this.message.key;
  }

  dismiss(): boolean {
    this.#intake.begin(this);
    return false;
  }

  ack(): void {
    this.#intake.finish(this);
  }

  park(cause: string): void {
    this.#intake.park(this.message, cause, () => this.ack());
  }
}

export interface IntakeOptions {
  /** One word for the parked list. */
  readonly kind: string;
  readonly origin: string;
  readonly maximumRedeliveries: number;
  readonly redeliveryDelay: number;
}

/** Gives messages to a route one at a time, and leaves the socket unread while enough of them wait. */
export class Intake {
  /** How many messages have been dealt with. */
  finished = 0;
  readonly #ctx: BundleContext;
  readonly #account = budget.account("postgres", MOST_HELD_BYTES);
  readonly #closing = new AbortController();
  readonly #parking = new Set<Promise<unknown>>();
  readonly #backlog = new Backlog<Arrival>(
    { concurrency: 1 },
    (received) => this.#route(received),
    () => undefined,
  );
  #options!: IntakeOptions;
  #inlet!: Inlet;
  #address!: RouteAddress;
  #link: ServerLink | undefined;
  #bytesAhead = 0;
  #stalled = false;

  constructor(ctx: BundleContext) {
    this.#ctx = ctx;
  }

  /** The socket is left unread. */
  get stalled(): boolean {
    return this.#stalled;
  }

  deliverTo(inlet: Inlet, options: IntakeOptions): void {
    this.#inlet = inlet;
    this.#address = inlet.routeAddress;
    this.#options = options;
    const redelivery = { maximum: options.maximumRedeliveries, delay: () => options.redeliveryDelay };
    this.#backlog.retune({ concurrency: 1, redelivery });
  }

  /** Call it once the link has no answer to wait for but its messages. */
  readFrom(link: ServerLink | undefined): void {
    this.#link = link;
    if (this.#stalled) link?.pause();
  }

  pause(): void {
    this.#backlog.pause();
  }

  resume(): void {
    this.#backlog.resume();
  }

  /** `done` is called once its work is safe, or it is parked. */
  add(arrival: Arrival, done: () => void): void {
    const bytes = arrival.bytes + MESSAGE_BYTES;
    this.#bytesAhead += bytes;
    this.#account.charge(bytes);
    this.#backlog.add(new Waiting(this, arrival, done));
    if (this.#stalled || (this.#bytesAhead < READ_AHEAD_BYTES && this.#account.hasRoom())) return;
    this.#stalled = true;
    this.#link?.pause();
  }

  begin(waiting: Waiting): void {
    if (waiting.ahead) this.#bytesAhead -= waiting.message.bytes + MESSAGE_BYTES;
    waiting.ahead = false;
    if (this.#stalled) this.#readOnIfRoom();
  }

  finish({ message, done }: Waiting): void {
    this.finished++;
    done();
    if (this.#closing.signal.aborted) return;
    this.#account.release(message.bytes + MESSAGE_BYTES);
    if (this.#stalled) this.#readOnIfRoom();
  }

  park(arrival: Arrival, cause: string, parked: () => void): void {
    const { kind, origin } = this.#options;
    const headers = new Map<string, unknown>();
    const body = arrival.open(headers);
    const content = { body, headers: Object.fromEntries(headers) };
    const copy = { kind, origin, cause, content, name: arrival.name, route: this.#address };
    const parking = parkCopy(this.#ctx, copy, this.#closing.signal)
      .then(parked, () => undefined)
      .finally(() => this.#parking.delete(parking));
    this.#parking.add(parking);
  }

  /** Drops what waits. */
  async close(): Promise<void> {
    this.#closing.abort();
    this.#account.release(this.#account.held);
    await this.#backlog.close();
    await this.parked();
  }

  /** Resolves once what is being parked is on disk, or is given up. */
  async parked(): Promise<void> {
    await Promise.all(this.#parking);
  }

  #readOnIfRoom(): void {
    if (this.#bytesAhead > READ_AHEAD_BYTES / 2 || !this.#account.hasRoom()) return;
    this.#stalled = false;
    this.#link?.resume();
  }

  #route(received: Received<Arrival>): void {
    const x = this.#inlet.createExchange();
    x.body = received.message.open(x.headers);
    const running = this.#inlet.run(x, (outcome) => received.settle(outcome), received);
    // A message that has failed keeps its place, so that no later one passes it.
    if (running) void running.then(() => x.exception === undefined && received.hold());
    else if (x.exception === undefined) received.hold();
  }
}
