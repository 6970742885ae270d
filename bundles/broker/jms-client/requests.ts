import type { Logger } from "caravanserai";
import { flowClock } from "caravanserai/internal";
import { formatDestination, type Destination, type Message } from "caravanserai/messages";
import type { Outgoing, Received, RequestOptions } from "./api.ts";
import type { Receiver, Session } from "./provider.ts";

interface Waiter {
  resolve(reply: Message | undefined): void;
  reject(cause: unknown): void;
}

/** Matches replies to the requests made on one session. */
export class Requests {
  readonly #session: Session;
  readonly #log: Logger;
  readonly #waiters = new Map<string, Waiter>();
  /** The queues that only this session reads, by name; the temporary one has none. */
  readonly #ownQueues = new Map<string | undefined, Promise<Destination>>();

  constructor(session: Session, log: Logger) {
    this.#session = session;
    this.#log = log;
  }

  async ask(
    outgoing: Outgoing,
    { timeout, replyTo, exclusive, byMessageId }: RequestOptions,
  ): Promise<Message | undefined> {
    const { message } = outgoing;
    // Branches of one exchange may all carry the same correlation id.
    const usable = message.correlationId && !this.#waiters.has(message.correlationId) && !byMessageId;
    const key = usable ? message.correlationId! : message.id;
    if (!byMessageId) message.correlationId = key;
    let waiter!: Waiter;
    const reply = new Promise<Message | undefined>((resolve, reject) => {
      waiter = { resolve, reject };
    });
    this.#waiters.set(key, waiter);
    const timer = timeout > 0 ? flowClock.after(timeout, () => waiter.resolve(undefined)) : undefined;
    const selecting =
      replyTo && !exclusive
        ? this.#listen(replyTo, `JMSCorrelationID = '${key.replaceAll("'", "''")}'`, waiter.reject)
        : undefined;
    (selecting?.then(() => replyTo) ?? this.#ownQueue(replyTo))
      .then((destination) => {
        message.replyTo = destination;
        return this.#session.send(outgoing);
      })
      .catch(waiter.reject);
    try {
      return await reply;
    } finally {
      timer?.cancel();
      this.#waiters.delete(key);
      selecting?.then((receiver) => receiver.close()).catch(() => undefined);
    }
  }

  abandon(cause: unknown): void {
    for (const waiter of this.#waiters.values()) waiter.reject(cause);
  }

  #ownQueue(named: Destination | undefined): Promise<Destination> {
    const forget = (): boolean => this.#ownQueues.delete(named?.name);
    let opening = this.#ownQueues.get(named?.name);
    if (!opening) {
      opening = Promise.resolve(named ?? this.#session.createTemporaryQueue()).then(async (destination) => {
        await this.#listen(destination, undefined, forget);
        return destination;
      });
      opening.catch(forget);
      this.#ownQueues.set(named?.name, opening);
    }
    return opening;
  }

  async #listen(
    destination: Destination,
    selector: string | undefined,
    ended: (cause: unknown) => void,
  ): Promise<Receiver> {
    const receiver = await this.#session.receive(
      { destination, selector, concurrency: 1 },
      (received) => this.#match(received),
      ended,
    );
    receiver.resume();
    return receiver;
  }

  #match(received: Received): void {
    const { correlationId, destination } = received.message;
    const waiter = this.#waiters.get(correlationId ?? "");
    received.ack();
    if (waiter) waiter.resolve(received.message);
    else
      this.#log.warn(
        "Dropped a reply on %s that no request waits for (correlation id %s).",
        formatDestination(destination),
        correlationId,
      );
  }
}
