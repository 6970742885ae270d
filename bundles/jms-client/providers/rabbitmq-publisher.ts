import type { ChannelModel, ConfirmChannel, Message as AmqpMessage, Options } from "amqplib";
import { messageOf, Problem } from "caravanserai";
import { isQueue, type Destination } from "caravanserai/activemq-broker";
import { asRefusal, ensureQueue, TOPICS } from "./rabbitmq-queues.ts";

interface Lane {
  readonly channel: ConfirmChannel;
  /** The queues that a message came back from. RabbitMQ returns a message before it confirms it. */
  readonly missing: Set<string>;
  failure?: unknown;
}

/** Publishes with confirms, in the order of the calls, and never to a queue that is not there. */
export class Publisher {
  readonly #model: ChannelModel;
  readonly #declared = new Set<string>();
  #lane: Lane | undefined;
  #line: Promise<unknown> = Promise.resolve();
  #inLine = 0;

  constructor(model: ChannelModel) {
    this.#model = model;
  }

  publish(destination: Destination, content: Buffer, options: Options.Publish): Promise<void> {
    const undeclared = (): boolean => destination.kind === "queue" && !this.#declared.has(destination.name);
    if (this.#inLine === 0 && this.#lane && !undeclared()) return this.#confirmed(this.#lane, destination, content, options);
    this.#inLine++;
    return new Promise((resolve, reject) => {
      this.#line = this.#line.then(async () => {
        if (undeclared()) await ensureQueue(this.#model, destination.name).then(() => this.#declared.add(destination.name));
        resolve(this.#confirmed(this.#lane ?? await this.#openLane(), destination, content, options));
      }).catch((error: unknown) => reject(asRefusal(error))).finally(() => this.#inLine--);
    });
  }

  async #openLane(): Promise<Lane> {
    const lane: Lane = { channel: await this.#model.createConfirmChannel(), missing: new Set() };
    lane.channel.on("error", (error) => (lane.failure = error));
    lane.channel.on("close", () => (this.#lane = undefined));
    lane.channel.on("return", ({ fields, properties }: AmqpMessage) => lane.missing.add(`${fields.routingKey} ${properties.messageId}`));
    return (this.#lane = lane);
  }

  #confirmed(lane: Lane, destination: Destination, content: Buffer, options: Options.Publish): Promise<void> {
    const { name } = destination;
    return new Promise((resolve, reject) => {
      const answered = (error: unknown): void => {
        if (lane.missing.size > 0 && lane.missing.delete(`${name} ${options.messageId}`)) {
          // A queue that was deleted meanwhile is made again, as on first use.
          this.#declared.delete(name);
          if (destination.kind === "queue") resolve(this.publish(destination, content, options));
          else reject(new Problem("DESTINATION_UNKNOWN", { message: `The temporary queue ${name} no longer exists.` }));
        } else if (!error) resolve();
        else if (/nack/.test(messageOf(error))) reject(new Problem("BROKER_FULL", { message: `RabbitMQ did not take a message for ${name}.` }));
        else reject(asRefusal(lane.failure ?? error));
      };
      // Direct reply-to addresses are no queues, and count as unroutable.
      options.mandatory = isQueue(destination) && !name.startsWith("amq.rabbitmq.reply-to");
      try {
        lane.channel.publish(isQueue(destination) ? "" : TOPICS, name, content, options, answered);
      } catch (error) {
        const unwritable = error instanceof TypeError || error instanceof RangeError;
        reject(unwritable ? new Problem("MESSAGE_INVALID", { message: `AMQP cannot carry this message: ${error.message}` }) : error);
      }
    });
  }
}
