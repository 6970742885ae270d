// AMQP 1.0's local transactions.
import { described, encode, readAs, typedComposite, types, type Composite, type Typed } from "caravanserai/amqp1-codec";
import { Mutex } from "caravanserai/internal";
import { ACCEPTED, type Channel } from "./channel.ts";
import type { Delivered } from "./inflow.ts";
import { Sender } from "./sender.ts";

const AMQP_VALUE = 0x77;
const MANY_AT_ONCE = "amqp:multi-txns-per-ssn";

/** `send` is given the state that puts a message into the transaction. */
type Work = (state: Typed | undefined) => Promise<unknown>;

export class Transactions {
  readonly #channel: Channel;
  readonly #mutex = new Mutex();
  #coordinator: Sender | undefined;
  #areRefused = false;

  constructor(channel: Channel) {
    this.#channel = channel;
  }

  /** False if the broker has no transactions, and then nothing was done. */
  async commit(send: Work, delivered: Delivered | undefined): Promise<boolean> {
    if (this.#areRefused) return false;
    const coordinator = this.#attach();
    const answer = await coordinator.link.attached.catch((error: unknown) => {
      if (this.#channel.socket.failure !== undefined) throw error;
      this.#areRefused = true;
    });
    if (!answer) return false;
    const run = (): Promise<void> => this.#run(coordinator, send, delivered);
    await (readAs("coordinator", answer.target)?.capabilities?.includes(MANY_AT_ONCE) ? run() : this.#mutex.run(run));
    return true;
  }

  #attach(): Sender {
    const target = typedComposite("coordinator", { capabilities: ["amqp:local-transactions", MANY_AT_ONCE] });
    this.#coordinator ??= new Sender(this.#channel, target, {
      starved: () => undefined,
      ended: () => {
        this.#coordinator = undefined;
      },
    });
    return this.#coordinator;
  }

  async #run(coordinator: Sender, send: Work, delivered: Delivered | undefined): Promise<void> {
    // The request is the value of a message's body, so it has two descriptors.
    const prefix = encode([described(AMQP_VALUE, types.Null())]).subarray(0, -1);
    const ask = (request: Typed): Promise<Composite> => coordinator.send(Buffer.concat([prefix, encode([request])]));
    const declared = await ask(typedComposite("declare"));
    if (declared.kind !== "declared") throw new Error("It began no transaction.");
    const { txnId } = declared;
    try {
      await send(typedComposite("transactional-state", { txnId }));
      if (delivered && !delivered.isOurs) throw new Error("The message has gone back to its queue.");
    } catch (error) {
      await ask(typedComposite("discharge", { txnId, fail: true })).catch(() => undefined);
      throw error;
    }
    if (delivered)
      this.#channel.settle(delivered.id, typedComposite("transactional-state", { txnId, outcome: ACCEPTED }));
    await ask(typedComposite("discharge", { txnId, fail: false })).catch((error: unknown) => {
      // The broker has the message again, so our copy must not be tried too.
      this.#channel.socket.destroy(error);
      throw error;
    });
  }
}
