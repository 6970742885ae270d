import { createMessage, decodeMessage, NO_BODY, type Destination, type Message } from "caravanserai/activemq-broker";
import { copyError, type Connection } from "caravanserai/internal";
import type { Lanes, OpenLane } from "caravanserai/journal";
import type { SessionEvents } from "../provider.ts";
import type { GroupConnection } from "./group-connections.ts";
import type { HostedReceiver } from "./hosted-receiver.ts";
import type { RemoteOptions, SessionNews, SessionWrites } from "./protocol.ts";

/** A copy, so that a message which stays in memory does not keep its whole batch there. */
function unpack(bytes: Buffer): Message {
  return decodeMessage(Buffer.from(bytes));
}

/** The main process's end of a worker's session. */
export class HostedSession implements SessionEvents {
  readonly lane: OpenLane;
  readonly #worker: Connection<SessionNews>;
  readonly #shared: GroupConnection;
  readonly #receivers = new Map<number, HostedReceiver>();
  readonly #temporaries: Destination[] = [];
  /** By owner, for the subscriptions that it has closed. */
  readonly #keepers = new Map<string, () => void>();

  constructor(worker: Connection<SessionNews>, shared: GroupConnection, lanes: Lanes) {
    this.#worker = worker;
    this.#shared = shared;
    this.lane = lanes.open(this.#writes());
    shared.sessions.add(this);
    worker.onClose(() => this.#end());
  }

  lost(): void {
    this.#worker.close();
  }

  blocked(reason: string | undefined): void {
    this.#worker.notify("blocked", reason);
  }

  hasRoom(destination: Destination, persistent: boolean, bytes: number): boolean {
    return this.#shared.connection.hasRoomFor(createMessage(destination, NO_BODY, { persistent }), bytes);
  }

  check(message: Buffer): void {
    const transaction = this.#shared.connection.begin();
    try {
      transaction.send(decodeMessage(message));
    } finally {
      transaction.rollback();
    }
  }

  createTemporaryQueue(): Destination {
    const destination = this.#shared.connection.createTemporary("temp-queue");
    this.#temporaries.push(destination);
    return destination;
  }

  #writes(): SessionWrites {
    const { connection } = this.#shared;
    const receivers = this.#receivers;
    return {
      send: (request, message) => connection.send(unpack(message), (error) => this.#answer(request, error)),
      rehearse: (request, messages, receiver, id) => {
        const acked = receivers.get(receiver)?.find(id)?.delivery;
        connection.rehearse(messages.map(unpack), acked, (error) => this.#answer(request, error));
      },
      sendCleared: (message) => connection.sendCleared([unpack(message)]),
      receive: (request, receiver, options, window) => this.#receive(request, receiver, options, window),
      resize: (receiver, window) => receivers.get(receiver)?.resize(window),
      resume: (receiver) => receivers.get(receiver)?.resume(),
      pause: (receiver) => receivers.get(receiver)?.pause(),
      recall: (receiver, ids, lastSeen) => receivers.get(receiver)?.recall(ids, lastSeen),
      close: (receiver) => this.#release(receiver),
      ack: (receiver, id) => receivers.get(receiver)?.settle(id)?.ack(),
      fail: (receiver, id, failure) => receivers.get(receiver)?.fail(id, failure),
      giveBack: (receiver, id) => receivers.get(receiver)?.settle(id)?.giveBack(),
      park: (receiver, id, cause) => receivers.get(receiver)?.settle(id)?.park(cause),
      hold: (receiver, id) => receivers.get(receiver)?.hold(id),
      countFailure: (receiver, id) => receivers.get(receiver)?.find(id)?.countFailure(),
    };
  }

  #answer(request: number, error: unknown): void {
    this.#worker.notify("answered", request, error === undefined ? undefined : copyError(error));
  }

  #receive(request: number, id: number, options: RemoteOptions, window: number): void {
    const worker = this.#worker;
    let receiver: HostedReceiver;
    try {
      receiver = this.#shared.receiverFor(worker.worker.index, options);
    } catch (error) {
      return this.#answer(request, error);
    }
    this.#receivers.set(id, receiver);
    receiver.attach(
      {
        deliver(shipment) {
          worker.notify("deliver", id, shipment);
          // The worker can start on them while this process writes to the disk.
          worker.flush();
        },
        ended: (cause) => worker.notify("ended", id, copyError(cause)),
      },
      window,
    );
    this.#answer(request, undefined);
  }

  #release(id: number): void {
    const receiver = this.#receivers.get(id);
    if (!receiver) return;
    this.#receivers.delete(id);
    const keep = this.#shared.release(this.#worker.worker.index, receiver);
    if (receiver.options.owner) this.#keepers.set(JSON.stringify(receiver.options.owner), keep);
  }

  #end(): void {
    const { connection } = this.#shared;
    this.lane.close();
    for (const id of this.#receivers.keys()) this.#release(id);
    for (const keep of this.#keepers.values()) keep();
    for (const destination of this.#temporaries) connection.deleteTemporary(destination);
    this.#shared.leave(this);
  }
}
