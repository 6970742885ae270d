import { randomUUID } from "node:crypto";
import { Problem } from "caravanserai";
import { readComposite, typedComposite, type Composite, type Fields, type Typed } from "caravanserai/amqp1-codec";
import { clock, Fifo, permanent, type Timer } from "caravanserai/internal";
import type { Channel, Link, Outcome } from "./channel.ts";
import { refusalOf } from "./socket.ts";

/** A broker holds sends back by giving no credit, and does not say so. After this long it is taken to. */
const STARVED_MS = 5000;
const UNSETTLED = 0;

interface Waiting extends Outcome {
  readonly payload: Buffer;
  readonly state: Typed | undefined;
}

export interface SenderEvents {
  starved(isStarved: boolean): void;
  ended(): void;
}

/** Throws unless the broker has taken the message. */
function checked(state: Composite | undefined): Composite {
  const outcome = state?.kind === "transactional-state" ? readComposite(state.outcome) : state;
  if (outcome?.kind === "accepted" || outcome?.kind === "declared") return outcome;
  if (outcome?.kind === "rejected") throw refusalOf(outcome.error);
  throw new Problem("BROKER_FULL", { message: "The broker gave the message back." });
}

/** A link to one target. Messages wait here, in order, for the broker's credit. */
export class Sender {
  readonly link: Link;
  readonly #channel: Channel;
  readonly #events: SenderEvents;
  readonly #waiting = new Fifo<Waiting>();
  #underWay = 0;
  #sent = 0;
  #credit = 0;
  #largest: number | undefined;
  #starving: Timer | undefined;

  constructor(channel: Channel, target: Typed, events: SenderEvents) {
    this.#channel = channel;
    this.#events = events;
    const source = typedComposite("source", { outcomes: ["amqp:accepted:list", "amqp:rejected:list"] });
    const name = `serai-${randomUUID()}`;
    this.link = channel.attach(
      { name, receiver: false, senderSettleMode: UNSETTLED, source, target, initialDeliveryCount: 0 },
      { flow: (flow) => this.#flowed(flow), ended: (cause) => this.#end(cause) },
    );
    this.link.attached.then(
      ({ maxMessageSize }) => {
        this.#largest = maxMessageSize || Infinity;
        this.#sendWaiting();
      },
      (cause: unknown) => this.#end(cause),
    );
  }

  get idle(): boolean {
    return this.#underWay === 0;
  }

  /** Resolves with the outcome once the broker has the message. `state` names its transaction. */
  async send(payload: Buffer, state?: Typed): Promise<Composite> {
    this.#underWay++;
    try {
      const outcome = await new Promise<Composite | undefined>((resolve, reject) => {
        this.#waiting.push({ payload, state, resolve, reject });
        this.#sendWaiting();
      });
      return checked(outcome);
    } finally {
      this.#underWay--;
    }
  }

  #flowed({ deliveryCount = 0, credit = 0 }: Fields<"flow">): void {
    this.#credit = credit - ((this.#sent - deliveryCount) >>> 0);
    this.#sendWaiting();
  }

  #sendWaiting(): void {
    const largest = this.#largest;
    while (largest !== undefined && this.#credit > 0 && this.#waiting.length > 0) {
      const waiting = this.#waiting.shift()!;
      const { payload, state } = waiting;
      if (payload.length > largest) {
        const message = `The message takes ${payload.length} bytes, and the broker takes at most ${largest}.`;
        waiting.reject(permanent(new Problem("MESSAGE_TOO_LARGE", { message })));
        continue;
      }
      this.#credit--;
      this.#sent = (this.#sent + 1) >>> 0;
      this.#channel.deliver(this.link.handle, payload, state, waiting);
      this.#stopStarving();
    }
    if (this.#waiting.length === 0) this.#stopStarving();
    else this.#starving ??= clock.after(STARVED_MS, () => this.#events.starved(true));
  }

  #stopStarving(): void {
    if (!this.#starving) return;
    this.#starving.cancel();
    this.#starving = undefined;
    this.#events.starved(false);
  }

  #end(cause: unknown): void {
    this.#stopStarving();
    this.#events.ended();
    while (this.#waiting.length > 0) this.#waiting.shift()!.reject(cause);
  }
}
