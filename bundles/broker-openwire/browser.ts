import type { Connection, Destination, Message } from "caravanserai/activemq-broker";
import type { Structure } from "caravanserai/openwire";
import { dispatchOf, type Outlet } from "./consumers.ts";
import type { Conversation } from "./conversation.ts";

/** Shows a queue's messages a window at a time, then an empty dispatch. */
export class Browser implements Outlet {
  readonly #conversation: Conversation;
  readonly #info: Structure<"ConsumerInfo">;
  #messages: Iterator<Message> | undefined;
  /** The sequence numbers of those not yet acknowledged. */
  #outstanding: number[] = [];
  #prefetch: number;
  #pulls = 0;

  constructor(conversation: Conversation, connection: Connection, info: Structure<"ConsumerInfo">, destination: Destination) {
    this.#conversation = conversation;
    this.#info = info;
    this.#prefetch = info.prefetchSize!;
    this.#messages = connection.browse(destination, info.selector || undefined);
    this.flow();
  }

  acknowledge({ lastMessageId }: Structure<"MessageAck">): void {
    this.#outstanding = this.#outstanding.filter((sequence) => sequence > (lastMessageId?.brokerSequenceId ?? 0));
    this.flow();
  }

  pull(): void {
    this.#pulls = 1;
    this.flow();
  }

  setPrefetch(prefetch: number): void {
    this.#prefetch = prefetch;
    this.flow();
  }

  flow(): void {
    const conversation = this.#conversation;
    while (this.#messages && !conversation.wire.full && (this.#outstanding.length < this.#prefetch || this.#pulls-- > 0)) {
      const message = this.#messages.next().value as Message | undefined;
      const id = message && conversation.server.dispatchId(message);
      conversation.send(dispatchOf(this.#info, message, id));
      if (id) this.#outstanding.push(id.brokerSequenceId!);
      else this.close();
    }
  }

  close(): void {
    this.#messages?.return?.();
    this.#messages = undefined;
  }
}
