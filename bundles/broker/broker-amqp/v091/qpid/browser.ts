import type { Destination, Message } from "caravanserai/activemq-broker";
import type { ChannelEnd, Client } from "../client.ts";
import type { Consumers } from "../consumers.ts";

/** A QueueBrowser: a consumer that takes nothing, and that the broker ends after the last message. */
export class Browser {
  readonly #tag: string;
  readonly #channel: ChannelEnd;
  readonly #consumers: Consumers;
  readonly #ended: () => void;
  #messages: Iterator<Message | undefined> | undefined;

  constructor(tag: string, channel: ChannelEnd, consumers: Consumers, ended: () => void) {
    this.#tag = tag;
    this.#channel = channel;
    this.#consumers = consumers;
    this.#ended = ended;
  }

  open({ connection }: Client, destination: Destination, selector: string | undefined): void {
    this.#messages = connection.browseInTurns(destination, selector, false, () => this.goOn());
  }

  /** Sends until the socket is full or the channel is stopped. */
  goOn(): void {
    while (this.#messages && this.#channel.open && this.#consumers.mayWrite) {
      const { done, value } = this.#messages.next();
      if (done) return this.#end();
      if (!value) return;
      this.#consumers.show(this.#tag, value);
    }
  }

  close(): void {
    this.#messages = undefined;
  }

  #end(): void {
    this.close();
    this.#ended();
    this.#channel.send("basic.cancel-ok", { consumer: this.#tag });
  }
}
