// The one AMQP 1.0 session of a connection: its links, its window and the outcomes of deliveries.
import {
  readComposite,
  typedComposite,
  writeFrame,
  writeTransfer,
  type Composite,
  type Fields,
  type Typed,
} from "caravanserai/amqp1-codec";
import { clock, Fifo } from "caravanserai/internal";
import { CONNECT_TIMEOUT_MS } from "../../provider.ts";
import { deferred, type Deferred } from "./deferred.ts";
import { LARGEST_FRAME, refusalOf, type Amqp1Socket, type Listener } from "./socket.ts";

/** Links bound what is under way, so the session need not. */
const WINDOW = 0x7fff_ffff;
/** Room in a frame for the transfer itself, with a transaction's id. */
const TRANSFER_BYTES = 128;

export const ACCEPTED: Typed = typedComposite("accepted");

/** What a sender or a receiver hears of its link. */
export interface LinkEvents {
  flow?(flow: Fields<"flow">): void;
  transfer?(transfer: Fields<"transfer">, payload: Buffer): void;
  /** The broker has ended the link, or the connection is gone. */
  ended(cause: unknown): void;
}

export interface Link {
  readonly handle: number;
  /** The broker's answer. It rejects with the broker's refusal. */
  readonly attached: Promise<Fields<"attach">>;
  detach(closed: boolean): Promise<void>;
}

interface LinkState {
  readonly name: string;
  readonly handle: number;
  readonly events: LinkEvents;
  readonly answer: Deferred<Fields<"attach">>;
  isAnswered: boolean;
  leaving?: Deferred<void>;
}

export interface Outcome {
  resolve(state: Composite | undefined): void;
  reject(cause: unknown): void;
}

export class Channel implements Listener {
  readonly socket: Amqp1Socket;
  readonly begun: Promise<void>;
  readonly #beginning = deferred();
  readonly #onLost: (cause: unknown) => void;
  readonly #links = new Map<number, LinkState>();
  readonly #byTheirHandle = new Map<number | undefined, LinkState>();
  readonly #outcomes = new Map<number, Outcome & { readonly handle: number }>();
  /** Transfers that wait for the broker's window. */
  readonly #waiting = new Fifo<() => void>();
  readonly #accepted: number[] = [];
  #nextDelivery = 0;
  #nextOutgoing = 0;
  #nextIncoming = 0;
  #theirWindow = 0;

  constructor(socket: Amqp1Socket, onLost: (cause: unknown) => void) {
    this.socket = socket;
    this.#onLost = onLost;
    socket.listener = this;
    const timer = clock.after(CONNECT_TIMEOUT_MS, () => socket.destroy(new Error("It does not answer.")));
    this.begun = this.#beginning.promise.finally(() => timer.cancel());
    if (socket.failure !== undefined) this.#beginning.reject(socket.failure);
    writeFrame(socket, 0, "begin", { nextOutgoingId: 0, incomingWindow: WINDOW, outgoingWindow: WINDOW });
  }

  attach(fields: Fields<"attach"> & { name: string }, events: LinkEvents): Link {
    let handle = 0;
    while (this.#links.has(handle)) handle++;
    const state: LinkState = { name: fields.name, handle, events, answer: deferred(), isAnswered: false };
    this.#links.set(handle, state);
    writeFrame(this.socket, 0, "attach", { ...fields, handle });
    if (this.socket.failure !== undefined) state.answer.reject(this.socket.failure);
    const detach = async (closed: boolean): Promise<void> => {
      if (this.#links.get(handle) !== state || this.socket.failure !== undefined) return;
      this.#sendAccepted();
      if (!state.leaving) writeFrame(this.socket, 0, "detach", { handle, closed });
      state.leaving ??= deferred();
      await state.leaving.promise;
    };
    return { handle, attached: state.answer.promise, detach };
  }

  flow(link: Pick<Fields<"flow">, "handle" | "deliveryCount" | "credit">): void {
    this.#sendAccepted();
    const session = { nextIncomingId: this.#nextIncoming, nextOutgoingId: this.#nextOutgoing };
    writeFrame(this.socket, 0, "flow", { ...session, incomingWindow: WINDOW, outgoingWindow: WINDOW, ...link });
  }

  /** The link must have credit for it. */
  deliver(handle: number, payload: Buffer, state: Typed | undefined, { resolve, reject }: Outcome): void {
    const { socket } = this;
    const deliveryId = this.#nextDelivery;
    this.#nextDelivery = (deliveryId + 1) >>> 0;
    this.#outcomes.set(deliveryId, { resolve, reject, handle });
    const room = Math.min(socket.theirs.maxFrameSize ?? Infinity, LARGEST_FRAME) - TRANSFER_BYTES;
    for (let start = 0; start < payload.length; start += room) {
      const part = payload.subarray(start, start + room);
      const more = start + room < payload.length;
      this.#waiting.push(() => {
        if (!state) return writeTransfer(socket, 0, { handle, deliveryId, settled: false }, more, part);
        const tag = Buffer.from(`t${deliveryId}`);
        writeFrame(socket, 0, "transfer", { handle, deliveryId, tag, format: 0, settled: false, more, state }, part);
      });
    }
    this.#sendWaiting();
  }

  /** Those of one turn go together. */
  accept(deliveryId: number): void {
    if (this.#accepted.push(deliveryId) === 1) process.nextTick(() => this.#sendAccepted());
  }

  settle(first: number, state: Typed, last = first): void {
    writeFrame(this.socket, 0, "disposition", { receiver: true, first, last, settled: true, state });
  }

  async close(): Promise<void> {
    this.#sendAccepted();
    await this.socket.close();
  }

  frame(frame: Composite, payload: Buffer): void {
    if (frame.kind === "transfer") {
      this.#nextIncoming = (this.#nextIncoming + 1) >>> 0;
      this.#byTheirHandle.get(frame.handle)?.events.transfer?.(frame, payload);
    } else if (frame.kind === "disposition") this.#disposed(frame);
    else if (frame.kind === "flow") this.#flowed(frame);
    else if (frame.kind === "attach") this.#attached(frame);
    else if (frame.kind === "detach") this.#detached(frame);
    else if (frame.kind === "begin") {
      this.#nextIncoming = frame.nextOutgoingId ?? 0;
      this.#theirWindow = frame.incomingWindow ?? 0;
      this.#beginning.resolve();
    }
  }

  lost(cause: unknown): void {
    this.#beginning.reject(cause);
    // The owner hears first, so that it does not take the end of a link for a reason to attach it again.
    this.#onLost(cause);
    for (const state of this.#links.values()) this.#end(state, cause);
  }

  #sendWaiting(): void {
    for (; this.#theirWindow > 0 && this.#waiting.length > 0; this.#theirWindow--) {
      this.#nextOutgoing = (this.#nextOutgoing + 1) >>> 0;
      this.#waiting.shift()!();
    }
  }

  #sendAccepted(): void {
    const ids = this.#accepted.splice(0);
    for (let from = 0, to = 0; to < ids.length; to++) {
      if (ids[to + 1] === ids[to]! + 1) continue;
      this.settle(ids[from]!, ACCEPTED, ids[to]);
      from = to + 1;
    }
  }

  #flowed(flow: Fields<"flow">): void {
    const underWay = (this.#nextOutgoing - (flow.nextIncomingId ?? 0)) >>> 0;
    this.#theirWindow = (flow.incomingWindow ?? 0) - underWay;
    this.#sendWaiting();
    if (flow.handle !== undefined) this.#byTheirHandle.get(flow.handle)?.events.flow?.(flow);
  }

  #disposed({ receiver, first = 0, last = first, settled, state }: Fields<"disposition">): void {
    const outcome = readComposite(state);
    if (!receiver || outcome?.kind === "received") return;
    const span = (last - first) >>> 0;
    const ids = span === 0 ? [first] : [...this.#outcomes.keys()].filter((id) => (id - first) >>> 0 <= span);
    for (const id of ids) {
      this.#outcomes.get(id)?.resolve(outcome);
      this.#outcomes.delete(id);
    }
    if (!settled) writeFrame(this.socket, 0, "disposition", { receiver: false, first, last, settled: true });
  }

  /** An answer without the broker's own end is a refusal, whose reason follows in a detach. */
  #attached(answer: Fields<"attach">): void {
    const state = [...this.#links.values()].find(({ name, isAnswered }) => name === answer.name && !isAnswered);
    if (!state) throw new Error(`It attached the link "${answer.name}", which nobody asked for.`);
    state.isAnswered = true;
    this.#byTheirHandle.set(answer.handle, state);
    if (answer.receiver ? answer.target : answer.source) state.answer.resolve(answer);
  }

  #detached({ handle, closed, error }: Fields<"detach">): void {
    const state = this.#byTheirHandle.get(handle);
    if (!state) return;
    this.#byTheirHandle.delete(handle);
    if (!state.leaving) writeFrame(this.socket, 0, "detach", { handle: state.handle, closed });
    this.#end(state, refusalOf(error));
    // What waits may be for this link, and a broker ends the session over a transfer without one.
    if (!state.leaving && this.#waiting.length > 0) this.socket.destroy(refusalOf(error));
  }

  #end(state: LinkState, cause: unknown): void {
    this.#links.delete(state.handle);
    for (const [id, outcome] of this.#outcomes) {
      if (outcome.handle !== state.handle) continue;
      this.#outcomes.delete(id);
      outcome.reject(cause);
    }
    state.answer.reject(cause);
    if (state.leaving) state.leaving.resolve();
    else state.events.ended(cause);
  }
}
