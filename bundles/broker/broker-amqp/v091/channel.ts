import { flushed, type Transaction } from "caravanserai/activemq-broker";
import {
  closeFields,
  describe,
  endsOnlyChannel,
  refusal,
  refusesAccess,
  type Fields,
  type Method,
  type MethodName,
} from "caravanserai/amqp-codec";
import type { ChannelEnd, Client } from "./client.ts";
import { Consumers, type Held } from "./consumers.ts";
import {
  changeBinding,
  declareExchange,
  declareQueue,
  deleteExchange,
  deleteQueue,
  purgeQueue,
} from "./declarations.ts";
import { Publisher } from "./publisher.ts";
import { QpidSession } from "./qpid/session.ts";

const NACKED = "An AMQP client refused it.";

export class Channel implements ChannelEnd {
  readonly id: number;
  readonly publisher: Publisher;
  readonly consumers: Consumers;
  readonly #client: Client;
  readonly #qpid: QpidSession | undefined;
  /** What the open transaction has acked or refused. A refusal happens at the commit. */
  #taken: { held: Held[]; refuse: (() => void) | undefined }[] = [];
  /** An empty queue name stands for this one. */
  #lastQueue = "";
  transaction: Transaction | undefined;
  open = true;

  constructor(id: number, client: Client) {
    this.id = id;
    this.#client = client;
    this.publisher = new Publisher(this, client);
    this.consumers = new Consumers(this, client);
    this.#qpid = client.isQpid ? new QpidSession(this, client, this.consumers) : undefined;
  }

  /** The socket may take more. */
  goOn(): void {
    this.consumers.regulate();
    this.#qpid?.goOn();
  }

  send<Name extends MethodName>(name: Name, fields?: Partial<Fields<Name>>): void {
    if (this.open) this.#client.send(this.id, name, fields);
  }

  replyQueue(): string {
    return this.consumers.replyQueue();
  }

  fail(cause: unknown, method: MethodName): void {
    const { wire, topology } = this.#client;
    // Qpid's client deadlocks if its channel is closed while it subscribes durably. Its own brokers end the connection.
    const isFatal = !endsOnlyChannel(cause) || (this.#qpid !== undefined && refusesAccess(cause));
    if (isFatal) return wire.close(cause);
    // Clients ask whether a queue exists by provoking this error.
    if (!method.endsWith(".declare"))
      topology.warnOnce(describe(cause), `A channel of the AMQP client ${wire.remote} was closed: ${describe(cause)}`);
    this.publisher.sendConfirms();
    this.send("channel.close", closeFields(cause, method));
    this.close();
  }

  /** When the connector is `stopping`, an auto-delete queue stays for its consumer's return. */
  close(lost = false, stopping = false): void {
    if (!this.open) return;
    this.open = false;
    this.publisher.abandon();
    this.transaction?.rollback();
    this.consumers.close(lost, stopping);
  }

  handle(asked: Method): void {
    const { consumers, publisher } = this;
    if (publisher.midMessage) throw refusal("UNEXPECTED_FRAME", `${asked.name} came in the middle of a message.`);
    const method = this.#qpid ? this.#qpid.adapt(asked) : asked;
    if (!method) return;
    switch (method.name) {
      case "basic.publish":
        return publisher.begin(method);
      case "basic.ack":
        return this.#ack(consumers.take(method.tag, method.multiple));
      case "basic.nack":
      case "basic.reject":
        return this.#refuse(
          consumers.take(method.tag, method.name === "basic.nack" && method.multiple),
          method.requeue,
        );
      case "basic.recover":
      case "basic.recover-async": {
        const taken = consumers.take(0, true);
        for (const { delivery } of taken) delivery.release();
        consumers.settled(taken);
        return method.name === "basic.recover" ? this.send("basic.recover-ok") : undefined;
      }
      case "basic.qos":
        consumers.qos(method);
        return this.send("basic.qos-ok");
      case "basic.consume":
        return this.#answer(method, "basic.consume-ok", {
          consumer: consumers.consume({ ...method, queue: method.queue || this.#lastQueue }),
        });
      case "basic.cancel":
        consumers.cancel(method.consumer);
        return this.#answer(method, "basic.cancel-ok", { consumer: method.consumer });
      case "basic.get": {
        const get = (): void => consumers.get(method.queue || this.#lastQueue, method.noAck);
        return this.#client.sends.pending ? this.onceStored(method.name, get) : get();
      }
      case "channel.flow":
        consumers.setFlowing(method.active);
        this.send("channel.flow-ok", method);
        return this.goOn();
      case "confirm.select":
        if (this.transaction) throw refusal("PRECONDITION_FAILED", "A channel with transactions cannot have confirms.");
        publisher.confirms = true;
        return this.#answer(method, "confirm.select-ok");
      case "tx.select":
        if (publisher.confirms)
          throw refusal("PRECONDITION_FAILED", "A channel with confirms cannot have transactions.");
        this.transaction ??= this.#client.connection.begin();
        return this.send("tx.select-ok");
      case "tx.commit":
      case "tx.rollback":
        return this.#endTransaction(method.name === "tx.commit");
      default:
        return this.#declare(method);
    }
  }

  #declare(method: Method): void {
    const client = this.#client;
    switch (method.name) {
      case "exchange.declare":
        declareExchange(client, method);
        break;
      case "exchange.delete":
        deleteExchange(client, method);
        break;
      case "exchange.bind":
      case "exchange.unbind":
        changeBinding(client, "exchange", method.name === "exchange.bind", method);
        break;
      case "queue.bind":
      case "queue.unbind": {
        const implied =
          method.destination === "" ? { destination: this.#lastQueue, key: method.key || this.#lastQueue } : {};
        changeBinding(client, "queue", method.name === "queue.bind", { ...method, ...implied });
        break;
      }
      case "queue.declare": {
        const implied = method.passive && method.queue === "";
        const queue = declareQueue(client, implied ? { ...method, queue: this.#lastQueue } : method);
        this.#lastQueue = queue;
        return this.onceStored(method.name, () => {
          const { queues } = client.topology;
          const info = queues.existing(queue, client.connection);
          this.#answer(method, "queue.declare-ok", {
            queue,
            messages: info.depth - info.inFlight,
            consumers: queues.consumersOf(info),
          });
        });
      }
      case "queue.purge":
      case "queue.delete":
        return this.onceStored(method.name, async () => {
          const queue = method.queue || this.#lastQueue;
          const messages = await (method.name === "queue.purge"
            ? purgeQueue(client, queue)
            : deleteQueue(client, { ...method, queue }));
          this.#answer(method, `${method.name}-ok`, { messages });
        });
      default:
        throw refusal("COMMAND_INVALID", `A client may not send ${method.name} on an open channel.`);
    }
    this.onceStored(method.name, () => this.#answer(method, `${method.name}-ok`));
  }

  #answer<Name extends MethodName>(asked: Method, name: Name, fields?: Partial<Fields<Name>>): void {
    if (!("noWait" in asked && asked.noWait)) this.send(name, fields);
  }

  /**
   * Reads on after the step, which runs once all before it is on disk and so also sees the messages published before.
   */
  onceStored(name: MethodName, step: () => unknown): void {
    const done = flushed(this.#client.topology.broker).then(() => this.open && step());
    this.#client.wire.hold(done.catch((error: unknown) => this.fail(error, name)));
  }

  #ack(held: Held[]): void {
    for (const { delivery } of held) delivery.ack(this.transaction);
    if (this.transaction) this.#taken.push({ held, refuse: undefined });
    else this.consumers.settled(held);
  }

  #refuse(held: Held[], requeue: boolean): void {
    const refuse = (): void =>
      held.forEach(({ delivery }) =>
        requeue ? delivery.release({ failed: true, cause: NACKED }) : delivery.reject(NACKED),
      );
    if (this.transaction) {
      this.#taken.push({ held, refuse });
      return;
    }
    refuse();
    this.consumers.settled(held);
  }

  #endTransaction(commit: boolean): void {
    const { transaction } = this;
    const { connection, sends } = this.#client;
    if (!transaction) throw refusal("PRECONDITION_FAILED", "This channel has no transaction; send tx.select first.");
    const taken = this.#taken.splice(0);
    const held = taken.flatMap((one) => one.held);
    this.transaction = connection.begin();
    if (!commit) {
      transaction.rollback();
      this.consumers.restore(held);
      return this.send("tx.rollback-ok");
    }
    sends.begin();
    transaction.commit((error) => {
      if (error) this.fail(error, "tx.commit");
      for (const { refuse } of taken) refuse?.();
      this.consumers.settled(held);
      this.send("tx.commit-ok");
      sends.end();
    });
  }
}
