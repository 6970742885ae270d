import type { ChannelModel, Message as AmqpMessage } from "amqplib";
import { isProblem, Problem } from "caravanserai";
import type { Properties } from "caravanserai/amqp-codec";
import { SendQueue } from "caravanserai/delivery";
import { messageOf, Mutex } from "caravanserai/internal";
import { isQueue, type Destination } from "caravanserai/messages";
import { Outflow } from "./rabbitmq-connection.ts";
import { asRefusal, ensureQueue, TOPICS } from "./rabbitmq-queues.ts";

interface Publication {
  readonly destination: Destination;
  readonly content: Buffer;
  readonly properties: Properties;
}

interface ConfirmChannel {
  readonly outflow: Outflow;
  /** The messages that came back for want of a queue. RabbitMQ returns a message before it confirms it. */
  readonly returned: Set<string>;
  unconfirmed: number;
  /** Why RabbitMQ closed it, and whether more than one message may be the reason. */
  refusal?: { readonly error: unknown; readonly shared: boolean };
}

/** A send that is to be made again, alone. */
class Repeat extends Error {}

/** Publishes with confirms, in the order of the calls, and never to a queue that is not there. */
export class Publisher {
  readonly #model: ChannelModel;
  readonly #declared = new Set<string>();
  readonly #sends = new SendQueue();
  /** Sends go through it while a queue is declared or the channel opened, so that none overtakes. */
  readonly #preparing = new Mutex();
  #channel: ConfirmChannel | undefined;

  constructor(model: ChannelModel) {
    this.#model = model;
  }

  publish(destination: Destination, content: Buffer, properties: Properties): Promise<void> {
    return this.#publish({ destination, content, properties }, content.length);
  }

  #publish(publication: Publication, bytes: number): Promise<void> {
    return this.#sends
      .run(bytes, () => this.#attempt(publication))
      .catch((error: unknown) => {
        if (error instanceof Repeat) return this.#publish(publication, Infinity);
        throw error;
      });
  }

  #attempt(publication: Publication): Promise<void> {
    const { destination } = publication;
    if (this.#channel && !this.#preparing.busy && !this.#isUndeclared(destination))
      return this.#confirmed(this.#channel, publication);
    return new Promise((resolve, reject) => {
      this.#preparing
        .run(async () => resolve(this.#confirmed(await this.#prepare(destination), publication)))
        .catch((error: unknown) => reject(asRefusal(error)));
    });
  }

  #isUndeclared({ kind, name }: Destination): boolean {
    return kind === "queue" && !this.#declared.has(name);
  }

  async #prepare(destination: Destination): Promise<ConfirmChannel> {
    if (this.#isUndeclared(destination)) {
      await ensureQueue(this.#model, destination.name);
      this.#declared.add(destination.name);
    }
    this.#channel ??= await this.#openChannel();
    return this.#channel;
  }

  async #openChannel(): Promise<ConfirmChannel> {
    const channel = await this.#model.createConfirmChannel();
    const opened: ConfirmChannel = { outflow: new Outflow(channel), returned: new Set(), unconfirmed: 0 };
    channel.on("error", (error) => {
      opened.refusal = { error: asRefusal(error), shared: opened.unconfirmed > 1 };
    });
    channel.on("close", () => {
      this.#channel = undefined;
    });
    channel.on("return", ({ fields, properties }: AmqpMessage) =>
      opened.returned.add(`${fields.routingKey} ${properties.messageId}`),
    );
    return opened;
  }

  #confirmed(channel: ConfirmChannel, publication: Publication): Promise<void> {
    const { destination, content, properties } = publication;
    const { name } = destination;
    return new Promise((resolve, reject) => {
      const answered = (error: unknown): void => {
        channel.unconfirmed--;
        const returned = channel.returned.size > 0 && channel.returned.delete(`${name} ${properties.messageId}`);
        if (returned) reject(this.#missing(destination));
        else if (error) reject(failureOf(error, channel, name));
        else resolve();
      };
      // Direct reply-to addresses are no queues, and count as unroutable.
      const mandatory = isQueue(destination) && !name.startsWith("amq.rabbitmq.reply-to");
      const exchange = isQueue(destination) ? "" : TOPICS;
      channel.outflow.publish({ exchange, key: name, mandatory }, properties, content, answered);
      channel.unconfirmed++;
    });
  }

  /** A queue that was deleted meanwhile is made again, as on first use. */
  #missing({ kind, name }: Destination): Error {
    this.#declared.delete(name);
    if (kind === "queue") return new Repeat();
    return new Problem("DESTINATION_UNKNOWN", { message: `The temporary queue ${name} no longer exists.` });
  }
}

function failureOf(error: unknown, { refusal }: ConfirmChannel, name: string): unknown {
  if (/nack/.test(messageOf(error)))
    return new Problem("BROKER_FULL", { message: `RabbitMQ did not take a message for ${name}.` });
  // A refusal closes the channel without saying which message it is for.
  if (refusal?.shared && isProblem(refusal.error)) return new Repeat();
  return refusal?.error ?? error;
}
