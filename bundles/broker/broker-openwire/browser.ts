import type { Connection, Destination, Message } from "caravanserai/activemq-broker";
import type { Structure } from "caravanserai/openwire";
import { dispatchOf, type Outlet } from "./outlet.ts";
import type { Client } from "./client.ts";

/** Shows a queue's messages a window at a time, then an empty dispatch. */
export class Browser implements Outlet {
  readonly #client: Client;
  readonly #info: Structure<"ConsumerInfo">;
  #messages: Iterator<Message | undefined, undefined> | undefined;
  /** The sequence numbers of those not yet acknowledged. */
  #outstanding: number[] = [];
  #prefetch: number;
  #pulled = false;

  constructor(client: Client, connection: Connection, info: Structure<"ConsumerInfo">, destination: Destination) {
    this.#client = client;
    this.#info = info;
    this.#prefetch = info.prefetchSize!;
    this.#messages = connection.browseInTurns(destination, info.selector || undefined, false, () => this.flow());
    this.flow();
  }

  acknowledge({ lastMessageId }: Structure<"MessageAck">): void {
    this.#outstanding = this.#outstanding.filter((sequence) => sequence > (lastMessageId?.brokerSequenceId ?? 0));
    this.flow();
  }

  pull(): void {
    this.#pulled = true;
    this.flow();
  }

  setPrefetch(prefetch: number): void {
    this.#prefetch = prefetch;
    this.flow();
  }

  flow(): void {
    const client = this.#client;
    while (this.#messages && !client.wire.full && (this.#outstanding.length < this.#prefetch || this.#pulled)) {
      const { done, value: message } = this.#messages.next();
      if (!done && !message) return;
      if (this.#outstanding.length >= this.#prefetch) this.#pulled = false;
      const id = message && client.server.dispatchId(message);
      client.send(dispatchOf(this.#info, message, id));
      if (id) this.#outstanding.push(id.brokerSequenceId!);
      else this.close();
    }
  }

  close(): void {
    this.#messages?.return?.();
    this.#messages = undefined;
  }
}
