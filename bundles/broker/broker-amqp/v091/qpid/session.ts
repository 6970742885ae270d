// A channel of Qpid's JMS client: one JMS session. It takes the methods that mean something else there than in RabbitMQ.
import type { Fields, Method } from "caravanserai/amqp-codec";
import type { ChannelEnd, Client } from "../client.ts";
import type { Consumers, Held } from "../consumers.ts";
import { changeBinding, purgeQueue } from "../declarations.ts";
import { selectorIn } from "../exchange.ts";
import { Browser } from "./browser.ts";
import { adaptDeclaration, boundCode, isImplied, isSubscription, unbindReplaced } from "./declarations.ts";

const BROWSES = "x-filter-no-consume";
const ROLLED_BACK = "A JMS client rolled it back.";

export class QpidSession {
  readonly #channel: ChannelEnd;
  readonly #client: Client;
  readonly #consumers: Consumers;
  readonly #browsers = new Map<string, Browser>();
  /** The queues that stand for durable subscriptions, which have one subscriber at a time. */
  readonly #subscriptions = new Set<string>();
  /** What the client has given back since it stopped the channel for a rollback. */
  #returned: Held[] = [];

  constructor(channel: ChannelEnd, client: Client, consumers: Consumers) {
    this.#channel = channel;
    this.#client = client;
    this.#consumers = consumers;
  }

  /** Gives the method as RabbitMQ's clients would put it, or nothing if it has been dealt with. */
  adapt(method: Method): Method | undefined {
    const client = this.#client;
    switch (method.name) {
      case "basic.qos":
        // The client raises it while its consumers run, to receive more than that in one transaction.
        return { ...method, global: true };
      case "exchange.declare":
        return {
          ...method,
          passive: method.passive || method.exchange === "" || !!client.topology.find(method.exchange),
        };
      case "exchange.bound":
        this.#channel.send("exchange.bound-ok", { code: boundCode(client, method) });
        return undefined;
      case "queue.declare":
        if (isSubscription(method)) this.#subscriptions.add(method.queue);
        return { ...method, ...adaptDeclaration(client, method) };
      case "queue.bind":
        this.#bind(method);
        return undefined;
      case "basic.consume":
        if (method.arguments.get(BROWSES) !== true)
          return { ...method, exclusive: method.exclusive || this.#subscriptions.has(method.queue) };
        this.#browse(method);
        return undefined;
      case "basic.cancel":
        this.#browsers.get(method.consumer)?.close();
        this.#browsers.delete(method.consumer);
        return method;
      case "basic.reject":
        this.#reject(this.#consumers.take(method.tag, false)[0]!, method.requeue);
        return undefined;
      case "tx.rollback":
        this.#giveBack(true);
        return method;
      case "channel.flow":
        if (method.active) this.#giveBack(false);
        return method;
      default:
        return method;
    }
  }

  /** The socket or the channel may take more. */
  goOn(): void {
    for (const browser of this.#browsers.values()) browser.goOn();
  }

  #bind(asked: Fields<"queue.bind">): void {
    const client = this.#client;
    const answer = (): void => this.#channel.send("queue.bind-ok");
    if (isImplied(asked.exchange, asked.key, asked.destination)) return answer();
    changeBinding(client, "queue", true, asked);
    const isStale = unbindReplaced(client, asked);
    this.#channel.onceStored("queue.bind", async () => {
      if (isStale) await purgeQueue(client, asked.destination);
      answer();
    });
  }

  #browse({ queue: queueName, consumer: tag, arguments: table }: Fields<"basic.consume">): void {
    const client = this.#client;
    const { kind, name } = client.topology.queues.existing(queueName, client.connection);
    const browser = new Browser(tag, this.#channel, this.#consumers, () => this.#browsers.delete(tag));
    this.#channel.onceStored("basic.consume", () => {
      browser.open(client, { kind, name }, selectorIn(table));
      this.#browsers.set(tag, browser);
      this.#channel.send("basic.consume-ok", { consumer: tag });
      browser.goOn();
    });
  }

  /** Unlike an acknowledgement, it is no part of a transaction. */
  #reject(held: Held, requeue: boolean): void {
    const isRollingBack = this.#channel.transaction !== undefined && !this.#consumers.flowing;
    const { delivery, subscriber } = held;
    if (requeue && isRollingBack && subscriber.active) {
      this.#returned.push(held);
      return;
    }
    // With rejectbehaviour=server the client marks what the application has seen, and leaves the count to the broker.
    if (requeue) delivery.release({ unseen: !subscriber.active && !isRollingBack });
    else delivery.release({ failed: true, cause: ROLLED_BACK });
    this.#consumers.settled([held]);
  }

  /**
   * The client rejects what it had only prefetched and then what it had handed out, in the same words. So a rollback
   * counts against one message: the oldest of the consumer that is named last.
   */
  #giveBack(rolledBack: boolean): void {
    const returned = this.#returned.splice(0);
    const suspect = rolledBack ? returned.at(-1)?.subscriber : undefined;
    const inOrder = returned.toSorted((one, other) => one.tag - other.tag);
    const blamed = inOrder.find(({ subscriber }) => subscriber === suspect);
    for (const held of inOrder) held.delivery.release(held === blamed ? { failed: true, cause: ROLLED_BACK } : {});
    this.#consumers.settled(returned);
  }
}
