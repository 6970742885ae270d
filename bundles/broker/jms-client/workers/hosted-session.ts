import { createMessage, decodeMessage, NO_BODY, type Destination, type Message } from "caravanserai/activemq-broker";
import { copyError, type Connection } from "caravanserai/internal";
import type { Lanes, OpenLane } from "caravanserai/journal";
import type { SessionEvents } from "../provider.ts";
import type { Succession } from "../providers/succession.ts";
import type { GroupConnection } from "./group-connections.ts";
import { HostedReceiver, type Taker } from "./hosted-receiver.ts";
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
  readonly #succession: Succession;
  readonly #receivers = new Map<number, HostedReceiver>();
  readonly #temporaries: Destination[] = [];

  constructor(worker: Connection<SessionNews>, shared: GroupConnection, succession: Succession, lanes: Lanes) {
    this.#succession = succession;
    this.#worker = worker;
    this.#shared = shared;
    this.lane = lanes.open(this.#writes());
    shared.sessions.add(this);
    worker.onClose((ending) => this.#end(ending === "died"));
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
      close: (receiver) => this.#close(receiver),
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
    const taker: Taker = {
      session: this,
      deliver(shipment) {
        worker.notify("deliver", id, shipment);
        // The worker can start on them while this process writes to the disk.
        worker.flush();
      },
      ended: (cause) => worker.notify("ended", id, copyError(cause)),
    };
    try {
      const receiver = new HostedReceiver(this.#shared.connection, this.#succession, options, taker);
      receiver.resize(window);
      this.#receivers.set(id, receiver);
    } catch (error) {
      return this.#answer(request, error);
    }
    this.#answer(request, undefined);
  }

  #close(id: number): void {
    this.#receivers.get(id)?.close();
    this.#receivers.delete(id);
  }

  #end(died: boolean): void {
    const { connection } = this.#shared;
    this.lane.close();
    for (const receiver of this.#receivers.values()) {
      receiver.detach();
      if (died && !connection.closed && this.#succession.isLast(receiver.options, this)) this.#shared.keep(receiver);
      else receiver.close();
    }
    for (const destination of this.#temporaries) connection.deleteTemporary(destination);
    this.#shared.leave(this);
  }
}
