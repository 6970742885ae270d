// In a worker: the embedded broker of the main process. Sends and acknowledgements travel with the worker's other writes to
// the journal, so a commit is one write there.
import type { BundleContext } from "caravanserai";
import { Crossing, reviveError, type Connection } from "caravanserai/internal";
import { Journal, TurnBatch, type Lane, type Store } from "caravanserai/journal";
import { MessageEncoder, weighMessage, type Destination } from "caravanserai/messages";
import type { JournalWrites, Outgoing, Received, ReceiveOptions } from "../api.ts";
import type { Receiver, Session, SessionEvents } from "../provider.ts";
import { Clearances } from "./clearances.ts";
import { TOPIC, type SessionCalls, type SessionNews, type SessionWrites } from "./protocol.ts";
import { RemoteReceiver, remoteMessageOf, type RemoteMessage } from "./remote-receiver.ts";

/** A smaller message is within any limit that a broker can work with. */
const LEAST_CHECKED_BYTES = 256 << 10;
/** Past this much in one turn, sends wait for their answers. */
const MOST_BYTES_A_TURN = 4 << 20;

interface Request {
  resolve(): void;
  reject(error: unknown): void;
}

function unsettled(received: Received | undefined): RemoteMessage | undefined {
  const remote = received && remoteMessageOf(received);
  if (received && !remote) throw new Error("The message has gone back to its queue.");
  return remote;
}

class RemoteSession implements Session, JournalWrites {
  readonly journal = this;
  readonly #connection: Connection<SessionCalls>;
  readonly #batch: TurnBatch;
  readonly #store: Store;
  readonly #encoder = new MessageEncoder();
  readonly #clearances: Clearances;
  readonly #requests = new Map<number, Request>();
  readonly #receivers = new Map<number, RemoteReceiver>();
  #open: Lane<SessionWrites> | undefined;
  /** It takes nothing once the session has ended, when the main process has given everything back. */
  readonly #lane: Lane<SessionWrites> = { write: (method, ...values) => this.#open?.write(method, ...values) };
  #lastId = 0;

  constructor({ services }: BundleContext, events: SessionEvents) {
    this.#batch = services.get(TurnBatch)!;
    this.#store = services.get(Journal)!.shared();
    this.#connection = services.get(Crossing)!.connect(TOPIC, {
      answered: (id, error) => {
        const request = this.#requests.get(id);
        this.#requests.delete(id);
        if (error) request?.reject(reviveError(error));
        else request?.resolve();
      },
      deliver: (id, shipment) => this.#receivers.get(id)?.add(shipment),
      ended: (id, cause) => this.#receivers.get(id)?.ended(reviveError(cause)),
      blocked: (reason) => events.blocked(reason),
    } satisfies SessionNews);
    this.#clearances = new Clearances((...asked) => this.#connection.callSync("hasRoom", ...asked));
    this.#connection.onClose(() => {
      const cause = new Error("The main process has closed the session.");
      const wasOpen = this.#open !== undefined;
      this.#open = undefined;
      for (const request of this.#requests.values()) request.reject(cause);
      for (const receiver of this.#receivers.values()) void receiver.close();
      if (wasOpen) events.lost(cause);
    });
  }

  async open(url: string, clientId: string | undefined): Promise<void> {
    try {
      this.#open = this.#batch.lane(await this.#connection.call("open", url, clientId));
    } catch (error) {
      this.#connection.close();
      throw error;
    }
  }

  async send(outgoing: Outgoing): Promise<void> {
    await this.#send(this.#encode(outgoing));
  }

  async commit(outgoing: readonly Outgoing[], received: Received | undefined): Promise<void> {
    await this.write(outgoing, received, () => undefined);
    await this.#store.flushed();
    received?.ack();
  }

  check(outgoing: Outgoing): void {
    if (weighMessage(outgoing.message) >= LEAST_CHECKED_BYTES)
      this.#connection.callSync("check", this.#encode(outgoing));
  }

  accept(outgoing: Outgoing): Promise<void> | undefined {
    try {
      const bytes = this.#encode(outgoing);
      if (!this.#isCleared(outgoing, bytes)) return this.#send(bytes);
      this.#writeCleared([bytes], undefined);
      return undefined;
    } catch (error) {
      return Promise.reject(error);
    }
  }

  write(outgoing: readonly Outgoing[], received: Received | undefined, written: () => void): Promise<void> | undefined {
    try {
      const messages = outgoing.map((each) => this.#encode(each));
      const write = (): void => {
        this.#writeCleared(messages, unsettled(received));
        written();
      };
      if (outgoing.every((each, index) => this.#isCleared(each, messages[index]!))) {
        write();
        return undefined;
      }
      // What else the unit writes is known only once it is written, so the broker's answer must come first.
      const acked = unsettled(received);
      const rehearse = (request: number): void =>
        this.#lane.write("rehearse", request, messages, acked?.receiver.id ?? 0, acked?.id ?? 0);
      return this.#ask(rehearse).then(write);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  async receive(
    options: ReceiveOptions,
    onMessage: (received: Received) => void,
    ended: (cause: unknown) => void,
  ): Promise<Receiver> {
    const id = ++this.#lastId;
    const closed = (): boolean => this.#receivers.delete(id);
    const receiver = new RemoteReceiver(id, this.#lane, options, { onMessage, ended, closed });
    const { redelivery: _redelivery, ...remote } = options;
    await this.#ask((request) => this.#lane.write("receive", request, id, remote, receiver.size));
    this.#receivers.set(id, receiver);
    return receiver;
  }

  createTemporaryQueue(): Promise<Destination> {
    return this.#connection.call("createTemporaryQueue");
  }

  async close(): Promise<void> {
    this.#batch.send();
    this.#open = undefined;
    this.#connection.close();
  }

  #encode({ message }: Outgoing): Buffer {
    return this.#encoder.encode(message);
  }

  #isCleared({ message }: Outgoing, bytes: Buffer): boolean {
    return this.#batch.bytes < MOST_BYTES_A_TURN && this.#clearances.take(message, bytes.length);
  }

  #requireOpen(): void {
    if (!this.#open) throw new Error("The session has ended.");
  }

  #writeCleared(messages: readonly Buffer[], acked: RemoteMessage | undefined): void {
    this.#requireOpen();
    for (const message of messages) {
      this.#lane.write("sendCleared", message);
      this.#batch.weigh(message.length);
    }
    acked?.ack();
  }

  #send(message: Buffer): Promise<void> {
    return this.#ask((request) => this.#lane.write("send", request, message));
  }

  #ask(write: (request: number) => void): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#requireOpen();
      const id = ++this.#lastId;
      this.#requests.set(id, { resolve, reject });
      write(id);
    });
  }
}

export async function connectFromWorker(
  ctx: BundleContext,
  url: string,
  clientId: string | undefined,
  events: SessionEvents,
): Promise<Session> {
  const session = new RemoteSession(ctx, events);
  await session.open(url, clientId);
  return session;
}

export function isOwnBroker({ services }: BundleContext, url: string): boolean {
  const connection = services.get(Crossing)!.connect<SessionCalls>(TOPIC, {});
  try {
    return connection.callSync("isOwn", url);
  } finally {
    connection.close();
  }
}
