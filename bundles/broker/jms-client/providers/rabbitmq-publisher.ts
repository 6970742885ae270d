import type { ChannelModel, Message as AmqpMessage } from "amqplib";
import { Problem } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import { isQueue, type Destination } from "caravanserai/activemq-broker";
import type { Properties } from "caravanserai/amqp-codec";
import { Outflow } from "./rabbitmq-connection.ts";
import { asRefusal, ensureQueue, TOPICS } from "./rabbitmq-queues.ts";

interface Lane {
  readonly outflow: Outflow;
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

  publish(destination: Destination, content: Buffer, properties: Properties): Promise<void> {
    const undeclared = (): boolean => destination.kind === "queue" && !this.#declared.has(destination.name);
    if (this.#inLine === 0 && this.#lane && !undeclared())
      return this.#confirmed(this.#lane, destination, content, properties);
    this.#inLine++;
    return new Promise((resolve, reject) => {
      this.#line = this.#line
        .then(async () => {
          if (undeclared())
            await ensureQueue(this.#model, destination.name).then(() => this.#declared.add(destination.name));
          resolve(this.#confirmed(this.#lane ?? (await this.#openLane()), destination, content, properties));
        })
        .catch((error: unknown) => reject(asRefusal(error)))
        .finally(() => this.#inLine--);
    });
  }

  async #openLane(): Promise<Lane> {
    const channel = await this.#model.createConfirmChannel();
    const lane: Lane = { outflow: new Outflow(channel), missing: new Set() };
    channel.on("error", (error) => {
      lane.failure = error;
    });
    channel.on("close", () => {
      this.#lane = undefined;
    });
    channel.on("return", ({ fields, properties }: AmqpMessage) =>
      lane.missing.add(`${fields.routingKey} ${properties.messageId}`),
    );
    this.#lane = lane;
    return this.#lane;
  }

  #confirmed(lane: Lane, destination: Destination, content: Buffer, properties: Properties): Promise<void> {
    const { name } = destination;
    return new Promise((resolve, reject) => {
      const answered = (error: unknown): void => {
        if (lane.missing.size > 0 && lane.missing.delete(`${name} ${properties.messageId}`)) {
          // A queue that was deleted meanwhile is made again, as on first use.
          this.#declared.delete(name);
          if (destination.kind === "queue") resolve(this.publish(destination, content, properties));
          else reject(new Problem("DESTINATION_UNKNOWN", { message: `The temporary queue ${name} no longer exists.` }));
        } else if (!error) resolve();
        else if (/nack/.test(messageOf(error)))
          reject(new Problem("BROKER_FULL", { message: `RabbitMQ did not take a message for ${name}.` }));
        else reject(asRefusal(lane.failure ?? error));
      };
      // Direct reply-to addresses are no queues, and count as unroutable.
      const mandatory = isQueue(destination) && !name.startsWith("amq.rabbitmq.reply-to");
      lane.outflow.publish(
        { exchange: isQueue(destination) ? "" : TOPICS, key: name, mandatory },
        properties,
        content,
        answered,
      );
    });
  }
}
