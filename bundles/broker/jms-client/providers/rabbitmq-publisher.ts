import type { ChannelModel, Message as AmqpMessage } from "amqplib";
import { isProblem, Problem } from "caravanserai";
import type { Properties } from "caravanserai/amqp-codec";
import { SendQueue } from "caravanserai/delivery";
import { messageOf, Mutex } from "caravanserai/internal";
import { isQueue, type Destination } from "caravanserai/messages";
import type { Outgoing } from "../api.ts";
import { exchangeOf, type Topology } from "../topology.ts";
import { Outflow } from "./rabbitmq-connection.ts";
import { asRefusal, declare, ensureQueue, TOPICS } from "./rabbitmq-queues.ts";

type Routing = Pick<Outgoing, "topology" | "mandatory">;

interface Publication extends Routing {
  readonly destination: Destination;
  readonly content: Buffer;
  readonly properties: Properties;
  wasRedeclared?: boolean;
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
  #topologies = new WeakSet<Topology>();
  readonly #sends = new SendQueue();
  /** Sends go through it while a queue is declared or the channel opened, so that none overtakes. */
  readonly #preparing = new Mutex();
  #channel: ConfirmChannel | undefined;

  constructor(model: ChannelModel) {
    this.#model = model;
  }

  publish(destination: Destination, content: Buffer, properties: Properties, routing?: Routing): Promise<void> {
    const { topology, mandatory } = routing ?? {};
    return this.#publish({ destination, content, properties, topology, mandatory }, content.length);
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
    if (this.#channel && !this.#preparing.busy && !this.#isUndeclared(publication))
      return this.#confirmed(this.#channel, publication);
    return new Promise((resolve, reject) => {
      this.#preparing
        .run(async () => resolve(this.#confirmed(await this.#prepare(publication), publication)))
        .catch((error: unknown) => reject(asRefusal(error)));
    });
  }

  #isUndeclared({ destination: { kind, name }, topology }: Publication): boolean {
    if (topology) return !this.#topologies.has(topology);
    return kind === "queue" && !this.#declared.has(name);
  }

  async #prepare(publication: Publication): Promise<ConfirmChannel> {
    const { destination, topology } = publication;
    if (topology && this.#isUndeclared(publication)) {
      await declare(this.#model, topology);
      this.#topologies.add(topology);
    } else if (this.#isUndeclared(publication)) {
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
      // An exchange that has deleted itself is one reason.
      this.#topologies = new WeakSet();
    });
    channel.on("return", ({ fields, properties }: AmqpMessage) =>
      opened.returned.add(`${fields.routingKey} ${properties.messageId}`),
    );
    return opened;
  }

  #confirmed(channel: ConfirmChannel, publication: Publication): Promise<void> {
    const { destination, content, properties } = publication;
    const routed = exchangeOf(destination);
    const name = routed?.key ?? destination.name;
    return new Promise((resolve, reject) => {
      const answered = (error: unknown): void => {
        channel.unconfirmed--;
        const returned = channel.returned.size > 0 && channel.returned.delete(`${name} ${properties.messageId}`);
        if (returned) reject(routed ? this.#unroutable(publication, routed) : this.#missing(destination));
        else if (error && isVanished(channel, publication)) reject(new Repeat());
        else if (error) reject(failureOf(error, channel, name));
        else resolve();
      };
      const exchange = routed?.exchange ?? (isQueue(destination) ? "" : TOPICS);
      // Direct reply-to addresses are no queues, and count as unroutable.
      const mandatory =
        (exchange === "" || publication.mandatory === true) && !name.startsWith("amq.rabbitmq.reply-to");
      channel.outflow.publish({ exchange, key: name, mandatory }, properties, content, answered);
      channel.unconfirmed++;
    });
  }

  /** The next send declares its queue again. */
  #unroutable({ topology }: Publication, { exchange, key }: { exchange: string; key: string }): Error {
    if (topology) this.#topologies.delete(topology);
    const message = `The exchange "${exchange}" has no queue for the key "${key}".`;
    return new Problem("DESTINATION_UNKNOWN", { message });
  }

  /** A queue that was deleted meanwhile is made again, as on first use. */
  #missing({ kind, name }: Destination): Error {
    this.#declared.delete(name);
    if (kind === "queue") return new Repeat();
    return new Problem("DESTINATION_UNKNOWN", { message: `The temporary queue ${name} no longer exists.` });
  }
}

/** Whether the send failed for want of an exchange that it declares itself, and has not been repeated for that yet. */
function isVanished({ refusal }: ConfirmChannel, publication: Publication): boolean {
  const { exchange } = exchangeOf(publication.destination) ?? {};
  const isMissing = isProblem(refusal?.error) && refusal.error.code === "DESTINATION_UNKNOWN";
  const declaresIt = publication.topology?.exchanges.some(({ name }) => name === exchange) === true;
  if (!isMissing || !declaresIt || publication.wasRedeclared) return false;
  publication.wasRedeclared = true;
  return true;
}

function failureOf(error: unknown, { refusal }: ConfirmChannel, name: string): unknown {
  if (/nack/.test(messageOf(error)))
    return new Problem("BROKER_FULL", { message: `RabbitMQ did not take a message for ${name}.` });
  // A refusal closes the channel without saying which message it is for.
  if (refusal?.shared && isProblem(refusal.error)) return new Repeat();
  return refusal?.error ?? error;
}
