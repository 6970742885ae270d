import { isProblem } from "caravanserai";
import { invalidFrame } from "caravanserai/amqp-codec";
import type { Delivery } from "caravanserai/activemq-broker";
import {
  errorOf,
  readComposite,
  refusal,
  required,
  typedComposite,
  writeFrame,
  writeTransfer,
  type Composite,
  type CompositeKind,
  type Fields,
  type Transfer,
} from "caravanserai/amqp1-codec";
import { MOST_CONSUMERS } from "../limits.ts";
import type { Client } from "./client.ts";
import { Inbound } from "./inbound.ts";
import type { Ending, Link, LinkSession, SendingLink } from "./link.ts";
import { Outbound } from "./outbound.ts";

/** Links' credit is the only limit on what a client sends. */
const WINDOW = 2 ** 31 - 1;
const TRANSFER_OVERHEAD = 64;

/** One AMQP 1.0 session. It answers with the client's own channel and handle numbers. */
export class Session implements LinkSession {
  readonly client: Client;
  readonly #channel: number;
  /** A link that the broker has detached keeps its handle, without a value, until the client answers. */
  readonly #links = new Map<number, Inbound | Outbound | undefined>();
  readonly #unsettled = new Map<number, { link: SendingLink; delivery: Delivery }>();
  /** The rest of a message for which the client's window had no room. */
  #sending: (Transfer & { readonly link: SendingLink; rest: Buffer }) | undefined;
  #accepted: { first: number; last: number } | undefined;
  #nextIncomingId: number;
  #nextOutgoingId = 0;
  #nextDeliveryId = 0;
  #window: number;
  #wasWritable = true;
  #open = true;

  constructor(client: Client, channel: number, begin: Fields<"begin">) {
    this.client = client;
    this.#channel = channel;
    this.#nextIncomingId = required(begin.nextOutgoingId, "next-outgoing-id");
    this.#window = required(begin.incomingWindow, "incoming-window");
    this.#send("begin", { remoteChannel: channel, nextOutgoingId: 0, incomingWindow: WINDOW, outgoingWindow: WINDOW });
    this.regulate();
  }

  get writable(): boolean {
    return this.#window > 0 && !this.#sending && !this.client.wire.full;
  }

  get midTransfer(): boolean {
    return this.#sending !== undefined;
  }

  handle(frame: Composite, payload: Buffer): void {
    if (frame.kind === "transfer") this.#receive(frame, payload);
    else if (frame.kind === "disposition") this.#dispose(frame);
    else if (frame.kind === "flow") this.#flow(frame);
    else if (frame.kind === "attach") this.#attach(frame);
    else if (frame.kind === "detach") this.#detached(frame);
    else throw invalidFrame(`A session cannot take the frame ${frame.kind}.`);
  }

  close(how: Ending): void {
    this.#sendAccepted();
    this.#open = false;
    for (const link of this.#links.values()) link?.close(how);
    this.client.links -= this.#links.size;
    this.#links.clear();
  }

  /** The broker's own decision. */
  detach(link: Link, cause: unknown): void {
    if (this.#links.get(link.handle) !== link) return;
    this.#links.set(link.handle, undefined);
    this.#drop(link, "detached");
    this.#send("detach", { handle: link.handle, closed: true, error: errorOf(cause) });
  }

  sendFlow(link: Fields<"flow"> = {}): void {
    this.#send("flow", {
      nextIncomingId: this.#nextIncomingId,
      incomingWindow: WINDOW,
      nextOutgoingId: this.#nextOutgoingId,
      outgoingWindow: WINDOW,
      ...link,
    });
  }

  /** Answers a client's message. Neighbours that are accepted share a frame. */
  settle(id: number, refused: unknown): void {
    if (refused || this.#accepted?.last !== id - 1) this.#sendAccepted();
    if (refused)
      return this.#send("disposition", {
        receiver: true,
        first: id,
        settled: true,
        state: typedComposite("rejected", { error: errorOf(refused) }),
      });
    if (!this.#accepted) process.nextTick(() => this.#sendAccepted());
    this.#accepted ??= { first: id, last: id };
    this.#accepted.last = id;
  }

  /** Only while `writable`. */
  transfer(link: SendingLink, payload: Buffer, delivery: Delivery | undefined, settled: boolean): void {
    const deliveryId = this.#nextDeliveryId;
    this.#nextDeliveryId = (deliveryId + 1) >>> 0;
    if (delivery) this.#unsettled.set(deliveryId, { link, delivery });
    this.#sending = { link, handle: link.handle, deliveryId, settled, rest: payload };
    this.regulate();
  }

  regulate(): void {
    const most = this.client.maxFrameSize - TRANSFER_OVERHEAD;
    for (; this.#sending && this.#window > 0; this.#window--) {
      const sending = this.#sending;
      const { rest } = sending;
      const more = rest.length > most;
      if (this.#open)
        writeTransfer(this.client.wire, this.#channel, sending, more, more ? rest.subarray(0, most) : rest);
      this.#nextOutgoingId = (this.#nextOutgoingId + 1) >>> 0;
      if (more) sending.rest = rest.subarray(most);
      else this.#sending = undefined;
    }
    if (this.writable === this.#wasWritable) return;
    this.#wasWritable = this.writable;
    for (const link of this.#links.values()) if (link instanceof Outbound) link.regulate();
  }

  #send<Kind extends CompositeKind>(kind: Kind, fields: Fields<Kind>): void {
    if (this.#open) writeFrame(this.client.wire, this.#channel, kind, fields);
  }

  #sendAccepted(): void {
    if (this.#accepted)
      this.#send("disposition", {
        receiver: true,
        ...this.#accepted,
        settled: true,
        state: typedComposite("accepted"),
      });
    this.#accepted = undefined;
  }

  #link(handle: number | undefined): Inbound | Outbound | undefined {
    if (!this.#links.has(required(handle, "handle")))
      throw refusal("session:unattached-handle", `No link has the handle ${handle}.`);
    return this.#links.get(handle!);
  }

  #attach(attach: Fields<"attach">): void {
    const handle = required(attach.handle, "handle");
    if (this.#links.has(handle)) throw refusal("session:handle-in-use", `The handle ${handle} is in use.`);
    if (++this.client.links > MOST_CONSUMERS)
      throw refusal("resource-limit-exceeded", `A connection may have ${MOST_CONSUMERS} links.`);
    const answer = {
      name: required(attach.name, "name"),
      handle,
      receiver: !attach.receiver,
      senderSettleMode: attach.senderSettleMode,
      initialDeliveryCount: 0,
    };
    this.#links.set(handle, undefined);
    try {
      const link = attach.receiver ? new Outbound(this, handle, attach) : new Inbound(this, handle, attach);
      this.#links.set(handle, link);
      this.#send("attach", {
        ...answer,
        ...link.answer,
        offered: attach.desired?.filter(
          (capability) => capability === "SHARED-SUBS" || capability === "DELAYED_DELIVERY",
        ),
      });
      link.attached();
    } catch (error) {
      if (!isProblem(error)) throw error;
      // A link is refused by an attach that lacks the broker's terminus, and a detach.
      this.#send("attach", { ...answer, ...(attach.receiver ? { target: attach.target } : { source: attach.source }) });
      this.#send("detach", { handle, closed: true, error: errorOf(error) });
    }
  }

  #detached({ handle, closed }: Fields<"detach">): void {
    const link = this.#link(handle);
    this.#links.delete(handle!);
    this.client.links--;
    if (!link) return;
    try {
      this.#drop(link, closed ? "closed" : "detached");
      this.#send("detach", { handle, closed });
    } catch (error) {
      this.#send("detach", { handle, closed, error: errorOf(error) });
    }
  }

  #drop(link: Link, how: Ending): void {
    this.#sendAccepted();
    for (const [id, held] of this.#unsettled) if (held.link === link) this.#unsettled.delete(id);
    if (this.#sending?.link === link) this.#sending = undefined;
    this.regulate();
    link.close(how);
  }

  #flow(flow: Fields<"flow">): void {
    this.#window = Math.max(
      0,
      required(flow.incomingWindow, "incoming-window") - ((this.#nextOutgoingId - (flow.nextIncomingId ?? 0)) >>> 0),
    );
    this.regulate();
    if (flow.handle !== undefined) this.#link(flow.handle)?.flow(flow);
    else if (flow.echo) this.sendFlow();
  }

  #receive(transfer: Fields<"transfer">, payload: Buffer): void {
    const link = this.#link(transfer.handle);
    if (link instanceof Outbound) throw invalidFrame("A transfer came on a link on which the client receives.");
    this.#nextIncomingId = (this.#nextIncomingId + 1) >>> 0;
    try {
      link?.transfer(transfer, payload);
    } catch (error) {
      if (!isProblem(error)) throw error;
      this.detach(link!, error);
    }
  }

  #dispose({ receiver, first: written, last, settled, state }: Fields<"disposition">): void {
    const stated = readComposite(state);
    const outcome = stated?.kind === "received" ? undefined : stated;
    if (!receiver || (!outcome && !settled)) return;
    const first = required(written, "first");
    const span = ((last ?? first) - first) >>> 0;
    // A range may be far larger than what is unsettled.
    const ids =
      span < this.#unsettled.size
        ? Array.from({ length: span + 1 }, (_, index) => (first + index) >>> 0)
        : [...this.#unsettled.keys()].filter((id) => (id - first) >>> 0 <= span);
    for (const id of ids) {
      const held = this.#unsettled.get(id);
      this.#unsettled.delete(id);
      held?.link.settle(held.delivery, outcome);
    }
    if (!settled)
      this.client.broker.flush((error) =>
        error
          ? this.client.wire.close(error)
          : this.#send("disposition", { receiver: false, first, last, settled: true, state }),
      );
  }
}
