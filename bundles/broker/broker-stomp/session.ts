import { isProblem, type Logger, type Problem } from "caravanserai";
import { explain } from "caravanserai/internal";
import type { Broker, Confirm, Connection, Transaction } from "caravanserai/activemq-broker";
import { actingAs, type Wire, type WireHandler } from "caravanserai/broker-connectors";
import { escapeHeader, FrameReader, headerLine, invalidFrame, quote, type Frame, type Version } from "./codec.ts";
import { flagHeader, requiredHeader } from "./headers.ts";
import { messageFrom } from "./messages.ts";
import { Names } from "./names.ts";
import { Subscriptions, type Held } from "./subscriptions.ts";

const VERSIONS: readonly Version[] = ["1.2", "1.1", "1.0"];
const SHORTEST_HEARTBEAT_MS = 100;
const MOST_TRANSACTIONS = 10_000;

interface OpenTransaction {
  readonly transaction: Transaction;
  /** What its ACKs and NACKs took. */
  readonly taken: Held[];
  readonly refusals: (() => void)[];
}

function heartbeatsOf({ headers }: Frame): [clientSends: number, clientWants: number] {
  const written = headers.get("heart-beat") ?? "0,0";
  const match = /^\s*(\d{1,10})\s*,\s*(\d{1,10})\s*$/.exec(written);
  if (!match)
    throw invalidFrame(`heart-beat must be two numbers of milliseconds, such as 10000,10000, not ${quote(written)}.`);
  const bounded = (ms: number): number => (ms === 0 ? 0 : Math.max(ms, SHORTEST_HEARTBEAT_MS));
  return [bounded(Number(match[1])), bounded(Number(match[2]))];
}

/** One STOMP connection. */
export class StompSession implements WireHandler {
  readonly #wire: Wire;
  readonly #broker: Broker;
  readonly #log: Logger;
  readonly #reader = new FrameReader();
  readonly #transactions = new Map<string, OpenTransaction>();
  /** Steps that wait for a number of sends to be confirmed, so that no receipt overtakes an earlier message. */
  readonly #afterSends: [sends: number, step: () => void][] = [];
  #sent = 0;
  #confirmed = 0;
  #connection: Connection | undefined;
  #names!: Names;
  #subscriptions!: Subscriptions;
  /** Of the frame that an error would be about. */
  #receipt: string | undefined;
  #disconnecting = false;
  #warnedOfAck = false;

  constructor(wire: Wire, broker: Broker, log: Logger) {
    this.#wire = wire;
    this.#broker = broker;
    this.#log = log;
  }

  read(buffer: Buffer, start: number): number {
    const end = this.#reader.read(buffer, start, this.#wire.maxFrameSize);
    const { frame } = this.#reader;
    if (!frame) return end;
    this.#receipt = frame.headers.get("receipt");
    if (this.#connection) this.#handle(frame, this.#connection, this.#receipt);
    else this.#wire.hold(this.#connect(frame));
    this.#receipt = undefined;
    return end;
  }

  drained(): void {
    if (this.#connection) this.#subscriptions.resume();
  }

  refuse(cause: unknown): void {
    const version = this.#connection ? this.#reader.version : "1.0";
    const known = isProblem(cause);
    const text = known ? explain(cause) : "The broker failed on this frame; its log has the cause.";
    const lines = [
      headerLine("message", known ? cause.message : text, version),
      known ? `code:${cause.code}\n` : "",
      this.#receipt === undefined ? "" : headerLine("receipt-id", this.#receipt, version),
      this.#connection ? "" : "version:1.0,1.1,1.2\n",
    ];
    this.#wire.write(
      `ERROR\n${lines.join("")}content-type:text/plain;charset=utf-8\ncontent-length:${Buffer.byteLength(text)}\n\n${text}\0`,
    );
  }

  closed(orderly: boolean): void {
    this.#connection?.close(!orderly && !this.#disconnecting);
  }

  async #connect(frame: Frame): Promise<void> {
    const { command, headers } = frame;
    if (command !== "CONNECT" && command !== "STOMP")
      throw invalidFrame(`The first frame must be CONNECT, not ${command}.`);
    const accepted = (headers.get("accept-version") ?? "1.0").split(",").map((one) => one.trim());
    const version = VERSIONS.find((one) => accepted.includes(one));
    if (!version) throw invalidFrame("This broker speaks STOMP 1.0, 1.1 and 1.2.");
    const header = (name: string): string | undefined =>
      version === "1.0" ? headers.get(name)?.trim() : headers.get(name);
    const [clientSends, clientWants] = version === "1.0" ? [0, 0] : heartbeatsOf(frame);
    const wire = this.#wire;
    const identity = await wire.admit({ user: header("login"), password: header("passcode") });
    if (!wire.open) return;
    const connection = this.#broker.connect({
      protocol: "stomp",
      clientId: header("client-id") || undefined,
      ...actingAs(identity, wire),
      onWritable: () => wire.throttle(false),
      onClosed: (reason) => wire.close(reason),
    });
    this.#reader.version = version;
    this.#connection = connection;
    this.#names = new Names(connection);
    this.#subscriptions = new Subscriptions(wire, connection, this.#names, version);
    wire.write(
      `CONNECTED\nversion:${version}\nserver:Caravanserai\n${headerLine("session", connection.id, "1.0")}heart-beat:${clientWants},${clientSends}\n\n\0`,
    );
    wire.keepAlive({ readMs: clientSends * 2, writeMs: clientWants * 0.8, beat: () => wire.write("\n") });
    if (headers.has("receipt")) this.#writeReceipt(headers.get("receipt"));
  }

  #handle(frame: Frame, connection: Connection, receipt: string | undefined): void {
    switch (frame.command) {
      case "SEND": {
        const message = messageFrom(frame, this.#names);
        const open = this.#transactionOf(frame);
        if (!open) return this.#wire.throttle(!connection.send(message, this.#confirmation(receipt)));
        open.transaction.send(message);
        break;
      }
      case "ACK":
      case "NACK":
        this.#settle(frame, receipt);
        break;
      case "SUBSCRIBE":
        this.#subscriptions.subscribe(frame);
        break;
      case "UNSUBSCRIBE":
        this.#subscriptions.unsubscribe(frame);
        break;
      case "BEGIN":
        this.#begin(requiredHeader(frame, "transaction"), connection);
        break;
      case "COMMIT": {
        const { transaction, refusals } = this.#endTransaction(frame);
        transaction.commit(this.#confirmation(receipt));
        return refusals.forEach((refuse) => refuse());
      }
      case "ABORT": {
        const { transaction, taken } = this.#endTransaction(frame);
        transaction.rollback();
        this.#subscriptions.restore(taken);
        break;
      }
      case "DISCONNECT":
        this.#disconnecting = true;
        this.#wire.pause();
        return this.#whenSafe(receipt, () => this.#wire.close());
      default:
        throw invalidFrame("This connection has already sent CONNECT.");
    }
    if (receipt !== undefined) this.#whenSafe(receipt);
  }

  #settle(frame: Frame, receipt: string | undefined): void {
    const id =
      frame.headers.get("id") ??
      requiredHeader(frame, this.#reader.version === "1.2" && !frame.headers.has("message-id") ? "id" : "message-id");
    const open = this.#transactionOf(frame);
    const requeue = frame.command === "NACK" && (flagHeader(frame, "requeue") ?? true);
    const taken = this.#subscriptions.take(id);
    if (taken.length === 0) return this.#strayAck(frame.command, id, receipt);
    for (const held of taken) {
      open?.taken.push(held);
      if (frame.command === "ACK") {
        held.delivery.ack(open?.transaction);
        continue;
      }
      const cause = "A STOMP client refused it with NACK.";
      const refuse = (): unknown =>
        requeue ? held.delivery.release({ failed: true, cause }) : held.delivery.reject(cause);
      if (open) open.refusals.push(refuse);
      else refuse();
    }
  }

  // Closing over it would only redeliver everything else, so it is an error only where a receipt would tell a lie.
  #strayAck(command: string, id: string, receipt: string | undefined): void {
    if (this.#subscriptions.strayAcksExpected) return;
    const hint = "Subscribe with ack:client or ack:client-individual, and settle each message once.";
    const problem = invalidFrame(
      `${command} names ${quote(id)}, which is no unsettled message of this connection.`,
      hint,
    );
    if (receipt !== undefined) throw problem;
    if (!this.#warnedOfAck) this.#log.warn("STOMP client %s: %s %s", this.#wire.remote, problem.message, problem.hint);
    this.#warnedOfAck = true;
  }

  #begin(id: string, connection: Connection): void {
    if (this.#transactions.has(id)) throw invalidFrame(`The transaction ${quote(id)} has already begun.`);
    if (this.#transactions.size >= MOST_TRANSACTIONS)
      throw invalidFrame(`A connection may have ${MOST_TRANSACTIONS} open transactions.`);
    this.#transactions.set(id, { transaction: connection.begin(), taken: [], refusals: [] });
  }

  #transactionOf({ headers }: Frame): OpenTransaction | undefined {
    const id = headers.get("transaction");
    const open = id === undefined ? undefined : this.#transactions.get(id);
    if (id !== undefined && !open) throw invalidFrame(`No transaction ${quote(id)} has begun.`);
    return open;
  }

  #endTransaction(frame: Frame): OpenTransaction {
    const id = requiredHeader(frame, "transaction");
    const open = this.#transactionOf(frame)!;
    this.#transactions.delete(id);
    return open;
  }

  #confirmation(receipt: string | undefined): Confirm {
    this.#sent++;
    return (error) => {
      this.#confirmed++;
      if (error) return this.#fail(error, receipt);
      this.#writeReceipt(receipt);
      while (this.#afterSends.length > 0 && this.#afterSends[0]![0] <= this.#confirmed) this.#afterSends.shift()![1]();
    };
  }

  /** Gives the receipt once everything before it is on disk. */
  #whenSafe(receipt: string | undefined, then?: () => void): void {
    const step = (): void =>
      this.#broker.flush((error) => {
        if (error) return this.#fail(error, receipt);
        this.#writeReceipt(receipt);
        then?.();
      });
    if (this.#confirmed === this.#sent) step();
    else this.#afterSends.push([this.#sent, step]);
  }

  #writeReceipt(receipt: string | undefined): void {
    if (receipt !== undefined)
      this.#wire.write(`RECEIPT\nreceipt-id:${escapeHeader(receipt, this.#reader.version)}\n\n\0`);
  }

  #fail(problem: Problem, receipt: string | undefined): void {
    this.#receipt = receipt;
    this.#wire.close(problem);
  }
}
