// One consumer's link: its source, its credit and the messages that it holds.
import { createHash, randomUUID } from "node:crypto";
import { isProblem, Problem } from "caravanserai";
import {
  capabilityOf,
  described,
  entriesOf,
  headerIn,
  messageFrom,
  NO_LOCAL,
  readAs,
  SELECTOR,
  symbolMap,
  typedComposite,
  types,
  type Fields,
} from "caravanserai/amqp1-codec";
import { Backlog, PrefetchWindow } from "caravanserai/delivery";
import {
  createMessage,
  formatDestination,
  isQueue,
  parseDestination,
  queue,
  type Message,
} from "caravanserai/messages";
import type { Received, ReceiveOptions } from "../../api.ts";
import { BrokerMessage, DEAD_LETTERS, LONGEST_CAUSE, waitBriefly } from "../../provider.ts";
import { restoreValue } from "../marked-body.ts";
import type { Channel, Link } from "./channel.ts";

const LARGEST_MESSAGE = 256 * 1024 * 1024;
/** A subscription outlives a redeploy that changes its concurrency, so its prefetch does not follow the pace. */
const TOPIC_PREFETCH = 500;
const ORIGIN = "JMSOriginalDestination";
const RELEASED = typedComposite("released");
/** It stays with the broker, for other consumers or for the broker's own rule on failures. */
const NOT_HERE = typedComposite("modified", { failed: true, undeliverableHere: true });

export interface Surroundings {
  readonly channel: Channel;
  readonly address: string;
  readonly hasClientId: boolean;
  send(message: Message): Promise<void>;
}

/** As the JMS mapping of AMQP spells a consumer. */
function attachOf(
  { address, hasClientId }: Surroundings,
  options: ReceiveOptions,
): Fields<"attach"> & { name: string } {
  const { destination, subscription, selector, noLocal, priority } = options;
  const sharing = subscription?.shared ? ["shared", ...(hasClientId ? [] : ["global"])] : [];
  const filters = {
    "jms-selector": selector === undefined ? undefined : described(SELECTOR, types.wrap_string(selector)),
    "no-local": noLocal ? described(NO_LOCAL, types.wrap_string("NoLocalFilter{}")) : undefined,
  };
  const source = typedComposite("source", {
    address,
    durable: subscription?.durable ? 2 : 0,
    expiryPolicy: subscription?.durable ? "never" : "link-detach",
    distributionMode: subscription ? "copy" : undefined,
    filter: selector !== undefined || noLocal ? symbolMap(filters) : undefined,
    defaultOutcome: typedComposite("modified", { failed: true }),
    outcomes: ["accepted", "rejected", "released", "modified"].map((name) => `amqp:${name}:list`),
    capabilities: [capabilityOf(destination), ...sharing],
  });
  const own = subscription?.shared ? `${subscription.name}|${randomUUID()}` : subscription?.name;
  const properties = priority ? symbolMap({ priority: types.wrap_int(priority) }) : undefined;
  return { name: own ?? `serai-${randomUUID()}`, receiver: true, source, target: typedComposite("target"), properties };
}

/** AMQP has no field for where a dead letter comes from. */
function withOrigin(message: Message): Message {
  const origin = message.properties.get(ORIGIN);
  if (typeof origin !== "string") return message;
  const properties = new Map(message.properties);
  properties.delete(ORIGIN);
  return { ...message, properties, originalDestination: parseDestination(origin) };
}

export class Inflow {
  readonly backlog: Backlog<Message>;
  readonly window: PrefetchWindow | undefined;
  /** With a fixed prefetch, what a route holds makes room for more. */
  held = 0;
  readonly #surroundings: Surroundings;
  readonly #channel: Channel;
  readonly #options: ReceiveOptions;
  readonly #ended: (cause: unknown) => void;
  readonly #link: Link;
  readonly #unsettled = new Set<number>();
  readonly #parking = new Set<Promise<unknown>>();
  #arriving: { readonly id: number; readonly parts: Buffer[]; size: number } | undefined;
  #received = 0;
  #credit = 0;
  #isDue = false;
  #isOpen = false;

  constructor(
    surroundings: Surroundings,
    options: ReceiveOptions,
    onMessage: (received: Received) => void,
    ended: (cause: unknown) => void,
  ) {
    this.#surroundings = surroundings;
    this.#channel = surroundings.channel;
    this.#options = options;
    this.#ended = ended;
    this.backlog = new Backlog(options, onMessage, () => this.#close());
    if (options.prefetch === undefined && isQueue(options.destination))
      this.window = new PrefetchWindow(options.concurrency, () => this.topUp());
    this.#link = this.#channel.attach(attachOf(surroundings, options), {
      transfer: (transfer, payload) => this.#arrive(transfer, payload),
      ended: (cause) => {
        const wasOpen = this.#isOpen;
        this.#isOpen = false;
        // The broker has taken them back.
        this.#unsettled.clear();
        if (wasOpen && this.#channel.socket.failure === undefined) ended(cause);
      },
    });
  }

  async subscribe(): Promise<void> {
    const { selector } = this.#options;
    const answer = await this.#link.attached.catch((error: unknown) => {
      const isSelector = selector !== undefined && isProblem(error) && error.code === "MESSAGE_INVALID";
      throw isSelector ? new Problem("SELECTOR_INVALID", { message: error.message }) : error;
    });
    // A broker names the filters that it applies, and would otherwise send every message.
    if (selector !== undefined && entriesOf(readAs("source", answer.source)?.filter).length === 0) {
      await this.#close();
      throw new Problem("BROKER_UNSUPPORTED", { message: "The broker does not apply selectors." });
    }
    this.#received = answer.initialDeliveryCount ?? 0;
    this.#isOpen = true;
    this.topUp();
  }

  holds(id: number): boolean {
    return this.#unsettled.has(id);
  }

  ack(id: number, bytes: number): void {
    if (this.holds(id)) this.#channel.accept(id);
    this.settled(id, bytes);
  }

  settled(id: number, bytes: number): void {
    this.#unsettled.delete(id);
    this.window?.settled(bytes);
    this.topUp();
  }

  /** Copied by us rather than rejected, since a broker with no address for dead letters drops what is rejected. */
  park(id: number, message: Message, cause: string): void {
    const properties = new Map(message.properties)
      .set("dlqDeliveryFailureCause", cause.slice(0, LONGEST_CAUSE))
      .set(ORIGIN, formatDestination(message.destination));
    const changes = { properties, persistent: true, expiration: 0, deliveryTime: 0 };
    const parking = this.#surroundings
      .send(createMessage(queue(DEAD_LETTERS), message.body, { ...message, ...changes }))
      .then(
        () => this.ack(id, 0),
        (error: unknown) => {
          const isRefused = isProblem(error) && ["DESTINATION_UNKNOWN", "ACCESS_DENIED"].includes(error.code);
          return isRefused ? this.#leave(id) : this.#ended(error);
        },
      )
      .finally(() => this.#parking.delete(parking));
    this.#parking.add(parking);
  }

  /** Gives credit at the end of the turn, once for all that the turn has settled. */
  topUp(): void {
    if (!this.#isDue) process.nextTick(this.#giveCredit);
    this.#isDue = true;
  }

  readonly #giveCredit = (): void => {
    this.#isDue = false;
    const { prefetch = TOPIC_PREFETCH, concurrency } = this.#options;
    const size = this.window?.size ?? Math.max(prefetch, concurrency) + this.held;
    const credit = size - this.#unsettled.size;
    // Small top-ups wait while the broker still has credit left.
    if (!this.#isOpen || credit <= 2 * this.#credit) return;
    this.#credit = credit;
    this.#channel.flow({ handle: this.#link.handle, deliveryCount: this.#received, credit });
  };

  #leave(id: number): void {
    if (this.holds(id)) this.#channel.settle(id, NOT_HERE);
    this.settled(id, 0);
  }

  #arrive({ deliveryId = 0, more, aborted }: Fields<"transfer">, payload: Buffer): void {
    const arriving = this.#arriving ?? { id: deliveryId, parts: [], size: 0 };
    arriving.size += payload.length;
    if (arriving.size <= LARGEST_MESSAGE) arriving.parts.push(payload);
    this.#arriving = more && !aborted ? arriving : undefined;
    if (this.#arriving) return;
    const { id, parts, size } = arriving;
    this.#received = (this.#received + 1) >>> 0;
    this.#credit = Math.max(this.#credit - 1, 0);
    this.topUp();
    if (aborted) return;
    if (!this.#isOpen) return this.#channel.settle(id, RELEASED);
    this.#unsettled.add(id);
    const delivered =
      size > LARGEST_MESSAGE ? undefined : this.#read(id, parts.length === 1 ? payload : Buffer.concat(parts));
    if (delivered) this.backlog.add(delivered);
    else this.#leave(id);
  }

  #read(id: number, payload: Buffer): Delivered | undefined {
    try {
      return new Delivered(this, id, payload, withOrigin(messageFrom(payload, this.#options.destination, undefined)));
    } catch (error) {
      if (isProblem(error)) return undefined;
      throw error;
    }
  }

  /** What is released counts as no delivery. A durable subscription would be deleted with a link that closes. */
  async #close(): Promise<void> {
    const wasOpen = this.#isOpen;
    this.#isOpen = false;
    if (wasOpen) this.#channel.flow({ handle: this.#link.handle, deliveryCount: this.#received, credit: 0 });
    await waitBriefly(this.#parking);
    for (const id of this.#unsettled) this.#channel.settle(id, RELEASED);
    this.#unsettled.clear();
    await waitBriefly([this.#link.detach(!this.#options.subscription?.durable)]);
  }
}

export class Delivered extends BrokerMessage {
  readonly id: number;
  readonly count: number;
  readonly redelivered: boolean;
  readonly #inflow: Inflow;
  readonly #bytes: number;
  /** Many AMQP clients give their messages no id. */
  readonly #key: string;
  #isHeld = false;

  constructor(inflow: Inflow, id: number, payload: Buffer, message: Message) {
    super(restoreValue(message), inflow.window);
    const { failures, length } = headerIn(payload);
    this.#inflow = inflow;
    this.id = id;
    this.#bytes = payload.length;
    this.count = failures + 1;
    this.redelivered = failures > 0;
    this.#key = message.id || createHash("sha256").update(payload.subarray(length)).digest("hex").slice(0, 32);
  }

  override get key(): string {
    return this.#key;
  }

  /** False once the broker has taken it back. */
  get isOurs(): boolean {
    return this.#inflow.holds(this.id);
  }

  override passedOver(): void {
    super.passedOver();
    if (!this.#isHeld) this.#inflow.held++;
    this.#isHeld = true;
    this.#inflow.topUp();
  }

  ack(): void {
    this.release();
    this.#inflow.ack(this.id, this.#bytes);
  }

  /** A transaction has acknowledged it. */
  settled(): void {
    this.release();
    this.#inflow.settled(this.id, this.#bytes);
  }

  park(cause: string): void {
    this.release();
    this.#inflow.park(this.id, this.message, cause);
  }

  protected override release(): void {
    super.release();
    if (this.#isHeld) this.#inflow.held--;
    this.#isHeld = false;
  }
}
