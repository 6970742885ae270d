import { connect, type Socket } from "node:net";
import { Problem } from "caravanserai";
import { Inbox } from "caravanserai/broker-connectors";
import { clock, permanent, type Timer } from "caravanserai/internal";
import { Framing, type Command, type JavaException, type Structure } from "caravanserai/openwire";
import { hostOf, portOf } from "../own-connector.ts";
import { CONNECT_TIMEOUT_MS } from "../provider.ts";

export const LARGEST_FRAME = 256 * 1024 * 1024;
const MAX_INACTIVITY_MS = 30_000;
/**
 * ActiveMQ does not say that it holds a send back. One that is unanswered at two looks, this far apart, is taken to be.
 */
const LOOK_EVERY_MS = 2500;

const CODES: readonly (readonly [RegExp, string])[] = [
  [/SecurityException/, "ACCESS_DENIED"],
  [/InvalidSelectorException/, "SELECTOR_INVALID"],
  [/InvalidClientIDException/, "CLIENT_ID_IN_USE"],
  [/ResourceAllocationException/, "BROKER_FULL"],
  [/InvalidDestinationException|DestinationDoesNotExistException/, "DESTINATION_UNKNOWN"],
  [/Durable consumer is in use/, "DESTINATION_IN_USE"],
  [
    /BrokerStoppedException|IllegalStateException|IOException|TransactionRolledBackException|SuppressReplyException/,
    "BROKER_CLOSED",
  ],
];

function refusal({ className = "", message = "" }: JavaException = {}): Problem {
  const code = CODES.find(([pattern]) => pattern.test(`${className} ${message}`))?.[1] ?? "MESSAGE_INVALID";
  return new Problem(code, { message: `ActiveMQ refused: ${message} (${className})` });
}

export interface Listener {
  dispatch(dispatch: Structure<"MessageDispatch">): void;
  lost(cause: unknown): void;
  blocked?(reason: string | undefined): void;
}

/** A client's end of an OpenWire connection: the greeting, keep-alives, and responses matched to their commands. */
export class OpenWireSocket {
  readonly greeted: Promise<void>;
  readonly #socket: Socket;
  readonly #framing: Framing;
  readonly #listener: Listener;
  readonly #inbox = new Inbox();
  readonly #pending = new Map<number, { resolve(): void; reject(cause: unknown): void }>();
  #watchdog: Timer | undefined;
  #heartbeat: Timer | undefined;
  #looking: Timer | undefined;
  #lastHeard = clock.monotonic();
  #oldestAtLastLook: number | undefined;
  #blocked = false;
  #commandId = 0;
  #failure: unknown;

  static async open(server: URL, listener: Listener): Promise<OpenWireSocket> {
    const place = { host: hostOf(server), port: portOf(server) };
    const socket = server.protocol.includes("ssl") ? (await import("node:tls")).connect(place) : connect(place);
    const wanted = Number(server.searchParams.get("wireFormat.maxInactivityDuration") ?? MAX_INACTIVITY_MS);
    const opened = new OpenWireSocket(
      socket.setNoDelay(true),
      listener,
      Number.isSafeInteger(wanted) ? wanted : MAX_INACTIVITY_MS,
    );
    await opened.greeted;
    return opened;
  }

  private constructor(socket: Socket, listener: Listener, maxInactivity: number) {
    this.#socket = socket;
    this.#listener = listener;
    this.greeted = new Promise((resolve, reject) => this.#pending.set(0, { resolve, reject }));
    this.#framing = new Framing({ maxInactivity, greeted: (agreed) => this.#greet(agreed) });
    this.#expectWithin(CONNECT_TIMEOUT_MS);
    socket.on("data", (chunk: Buffer) => this.#read(chunk));
    socket.on("error", (error) => this.destroy(error));
    socket.on("close", () => this.destroy(new Error("It closed the connection.")));
    socket.write(this.#framing.greeting(LARGEST_FRAME));
  }

  /** Commands of one turn leave in one system call. */
  tell(command: Command): void {
    if (this.#failure !== undefined) return;
    this.#commandId = (this.#commandId % 0x7fffffff) + 1;
    command.commandId = this.#commandId;
    const frame = this.#framing.encode(command);
    const largest = this.#framing.theirLargestFrame;
    if (frame.length - 4 > largest) {
      const message = `The message takes ${frame.length} bytes, and ActiveMQ's wireFormat.maxFrameSize is ${largest}.`;
      throw permanent(new Problem("MESSAGE_TOO_LARGE", { message }));
    }
    if (this.#socket.writableCorked === 0) {
      this.#socket.cork();
      process.nextTick(() => this.#socket.uncork());
    }
    this.#socket.write(frame);
  }

  ask(command: Command): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#failure !== undefined) return reject(this.#failure);
      command.responseRequired = true;
      this.tell(command);
      this.#pending.set(this.#commandId, { resolve, reject });
    });
  }

  /** Says goodbye after the broker has answered `last`, or gives up on it. */
  async end(last: Command): Promise<void> {
    const giveUp = clock.after(this.#blocked ? 0 : CONNECT_TIMEOUT_MS, () =>
      this.destroy(new Error("It did not answer.")),
    );
    await this.ask(last).then(
      () => new Promise<void>((resolve) => this.#socket.end(this.#framing.encode({ type: "ShutdownInfo" }), resolve)),
      () => undefined,
    );
    giveUp.cancel();
    this.destroy(new Error("The connection was closed."));
  }

  destroy(cause: unknown): void {
    if (this.#failure !== undefined) return;
    this.#failure = cause;
    for (const timer of [this.#watchdog, this.#heartbeat, this.#looking]) timer?.cancel();
    this.#socket.destroy();
    for (const { reject } of this.#pending.values()) reject(cause);
    this.#pending.clear();
    this.#listener.lost(cause);
  }

  #expectWithin(milliseconds: number): void {
    this.#watchdog?.cancel();
    if (milliseconds <= 0) return;
    const left = this.#lastHeard + milliseconds - clock.monotonic();
    if (left > 0) this.#watchdog = clock.after(left, () => this.#expectWithin(milliseconds));
    else this.destroy(new Error(`It has been silent for ${milliseconds} ms.`));
  }

  #look(): void {
    const [oldest] = this.#pending.keys();
    const blocked = oldest !== undefined && oldest === this.#oldestAtLastLook;
    this.#oldestAtLastLook = oldest;
    if (blocked !== this.#blocked)
      this.#listener.blocked?.(
        blocked ? "it leaves a send unanswered, as it does at a memory or store limit." : undefined,
      );
    this.#blocked = blocked;
  }

  #greet(maxInactivity: number): void {
    // ActiveMQ starts its keep-alives only after ten seconds.
    this.#expectWithin(maxInactivity && maxInactivity + CONNECT_TIMEOUT_MS);
    if (maxInactivity > 0) this.#heartbeat = clock.every(maxInactivity / 3, () => this.tell({ type: "KeepAliveInfo" }));
    this.#looking = clock.every(LOOK_EVERY_MS, () => this.#look());
    this.#answer(0, undefined);
  }

  #answer(commandId: number, error: Problem | undefined): void {
    const pending = this.#pending.get(commandId);
    this.#pending.delete(commandId);
    if (error) pending?.reject(error);
    else pending?.resolve();
  }

  #read(chunk: Buffer): void {
    this.#lastHeard = clock.monotonic();
    const inbox = this.#inbox;
    inbox.add(chunk);
    try {
      while (this.#failure === undefined && inbox.size >= 4) {
        const length = inbox.buffer.readInt32BE(inbox.start);
        this.#framing.checkLength(length);
        if (length > LARGEST_FRAME)
          throw new Error(`It sent a frame of ${length} bytes, and the limit is ${LARGEST_FRAME}.`);
        if (inbox.size < 4 + length) break;
        inbox.start += 4 + length;
        const command = this.#framing.decode(inbox.buffer.subarray(inbox.start - length, inbox.start));
        if (command) this.#handle(command);
      }
      if (inbox.size === 0) inbox.clear();
    } catch (error) {
      this.destroy(error);
    }
  }

  #handle(command: Command): void {
    switch (command.type) {
      case "MessageDispatch":
        return this.#listener.dispatch(command);
      case "Response":
        return this.#answer(command.correlationId!, undefined);
      case "ExceptionResponse":
        return this.#answer(command.correlationId!, refusal(command.exception));
      case "KeepAliveInfo":
        return command.responseRequired ? this.tell({ type: "KeepAliveInfo" }) : undefined;
      case "ShutdownInfo":
        throw new Error("It is shutting down.");
      // An acknowledgement or a subscription was refused, so the two sides no longer agree on what is held.
      case "ConnectionError":
        throw new Error(refusal(command.exception).message);
      case "ConsumerControl":
        if (command.close) throw new Error("It closed a consumer.");
    }
  }
}
