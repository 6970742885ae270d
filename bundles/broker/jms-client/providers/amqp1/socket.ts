// A client's end of an AMQP 1.0 connection: SASL, the opening, heartbeats and frames.
import { connect, isIP, type Socket } from "node:net";
import { Problem } from "caravanserai";
import {
  AMQP_HEADER,
  FRAME_HEADER_BYTES,
  HEARTBEAT,
  readAs,
  readComposite,
  Reader,
  SASL_HEADER,
  SOLE_CONNECTION,
  writeFrame,
  type Composite,
  type Fields,
  type Typed,
} from "caravanserai/amqp1-codec";
import { Inbox } from "caravanserai/broker-connectors";
import { clock, decodeEscapes, type Timer } from "caravanserai/internal";
import type { BrokerAddress } from "../../api.ts";
import { hostOf, portOf } from "../../own-connector.ts";
import { CONNECT_TIMEOUT_MS, waitBriefly } from "../../provider.ts";
import { deferred } from "./deferred.ts";

export const LARGEST_FRAME = 1024 * 1024;
const IDLE_MS = 60_000;

/** A condition that is not here is the broker's own trouble, which passes. */
const CODES = new Map(
  Object.entries({
    "amqp:unauthorized-access": "ACCESS_DENIED",
    "amqp:not-found": "DESTINATION_UNKNOWN",
    "amqp:resource-limit-exceeded": "BROKER_FULL",
    "amqp:resource-locked": "DESTINATION_IN_USE",
    "amqp:invalid-field": "MESSAGE_INVALID",
    "amqp:decode-error": "MESSAGE_INVALID",
    "amqp:not-implemented": "BROKER_UNSUPPORTED",
    "amqp:link:message-size-exceeded": "MESSAGE_TOO_LARGE",
  }),
);

export function refusalOf(error: Typed | undefined): Problem {
  const { condition = "no reason", description = "" } = readAs("error", error) ?? {};
  const message = `The broker refused: ${description} (${condition})`;
  return new Problem(CODES.get(condition) ?? "BROKER_CLOSED", { message });
}

export interface Listener {
  frame(frame: Composite, payload: Buffer): void;
  lost(cause: unknown): void;
}

export class Amqp1Socket {
  /** The broker's answer to our opening. */
  theirs: Fields<"open"> = {};
  listener: Listener | undefined;
  failure: unknown;
  readonly #socket: Socket;
  readonly #inbox = new Inbox();
  readonly #server: URL;
  readonly #address: BrokerAddress;
  readonly #containerId: string;
  readonly #idleMs: number;
  readonly #timers: Timer[] = [];
  readonly #opened = deferred();
  readonly #closed = deferred();
  #expectedHeader: string | undefined = SASL_HEADER;
  #lastHeard = clock.monotonic();

  static async open(server: URL, address: BrokerAddress, containerId: string): Promise<Amqp1Socket> {
    const place = { host: hostOf(server), port: portOf(server) };
    const servername = isIP(place.host) ? undefined : place.host;
    const isSecure = server.protocol === "amqp1s:";
    const socket = isSecure ? (await import("node:tls")).connect({ ...place, servername }) : connect(place);
    const opening = new Amqp1Socket(socket.setNoDelay(true), server, address, containerId);
    await opening.#opened.promise;
    return opening;
  }

  private constructor(socket: Socket, server: URL, address: BrokerAddress, containerId: string) {
    this.#socket = socket;
    this.#server = server;
    this.#address = address;
    this.#containerId = containerId;
    const idleMs = Number(server.searchParams.get("amqp.idleTimeout") ?? IDLE_MS);
    this.#idleMs = Number.isSafeInteger(idleMs) && idleMs >= 0 ? idleMs : IDLE_MS;
    this.#timers.push(clock.after(CONNECT_TIMEOUT_MS, () => this.destroy(new Error("It does not answer."))));
    socket.on("data", (chunk: Buffer) => this.#read(chunk));
    socket.on("error", (error) => this.destroy(error));
    socket.on("close", () => this.destroy(new Error("It closed the connection.")));
    this.write(SASL_HEADER);
  }

  /** Frames of one turn leave in one system call. */
  write(...parts: readonly (Uint8Array | string | undefined)[]): void {
    if (this.failure !== undefined) return;
    const socket = this.#socket;
    if (socket.writableCorked === 0) {
      socket.cork();
      process.nextTick(() => socket.uncork());
    }
    for (const part of parts) if (part !== undefined) socket.write(part);
  }

  async close(): Promise<void> {
    writeFrame(this, 0, "close", {});
    await waitBriefly([this.#closed.promise]);
    this.destroy(new Error("The connection was closed."));
  }

  destroy(cause: unknown): void {
    if (this.failure !== undefined) return;
    this.failure = cause;
    for (const timer of this.#timers.splice(0)) timer.cancel();
    this.#socket.destroy();
    this.#opened.reject(cause);
    this.#closed.resolve();
    this.listener?.lost(cause);
  }

  #read(chunk: Buffer): void {
    const inbox = this.#inbox;
    this.#lastHeard = clock.monotonic();
    inbox.add(chunk);
    try {
      while (inbox.size >= FRAME_HEADER_BYTES && this.failure === undefined) {
        const { buffer, start } = inbox;
        const size = this.#expectedHeader === undefined ? buffer.readUInt32BE(start) : FRAME_HEADER_BYTES;
        if (size > LARGEST_FRAME || size < FRAME_HEADER_BYTES) throw new Error(`It sent a frame of ${size} bytes.`);
        inbox.needed = size;
        if (inbox.size < size) return;
        inbox.start += size;
        this.#take(buffer.subarray(start, start + size));
      }
      if (inbox.size === 0) inbox.clear();
    } catch (error) {
      this.destroy(error);
    }
  }

  #take(bytes: Buffer): void {
    if (this.#expectedHeader !== undefined) {
      if (bytes.toString("latin1") !== this.#expectedHeader) throw new Error("It does not speak AMQP 1.0 with SASL.");
      this.#expectedHeader = undefined;
      return;
    }
    const reader = new Reader(bytes.subarray(bytes[4]! * 4));
    if (reader.remaining() === 0) return;
    const frame = readComposite(reader.next());
    if (!frame) throw new Error("It sent a frame of an unknown kind.");
    if (frame.kind === "sasl-mechanisms") this.#signIn(frame.mechanisms ?? []);
    else if (frame.kind === "sasl-outcome") this.#sendOpen(frame.code);
    else if (frame.kind === "open") this.#begin(frame);
    else if (frame.kind === "close" || frame.kind === "end") throw refusalOf(frame.error);
    else this.listener?.frame(frame, reader.buffer.subarray(reader.position));
  }

  #signIn(offered: readonly string[]): void {
    const user = this.#address.user ?? decodeEscapes(this.#server.username);
    const password = this.#address.password ?? decodeEscapes(this.#server.password);
    const mechanism = user !== "" && offered.includes("PLAIN") ? "PLAIN" : "ANONYMOUS";
    if (!offered.includes(mechanism)) {
      const message = `It offers the logins ${offered.join(", ")}. Here there is PLAIN, with a username, and ANONYMOUS.`;
      throw new Problem("ACCESS_DENIED", { message });
    }
    const response = Buffer.from(mechanism === "PLAIN" ? `\0${user}\0${password}` : "");
    writeFrame(this, 0, "sasl-init", { mechanism, response, hostname: this.#hostname });
  }

  get #hostname(): string {
    return this.#server.searchParams.get("amqp.vhost") ?? hostOf(this.#server);
  }

  #sendOpen(outcome: number | undefined): void {
    if (outcome === 1) throw new Problem("ACCESS_DENIED", { message: "It refused the username or the password." });
    if (outcome !== 0) throw new Error("It cannot check a login now.");
    this.#expectedHeader = AMQP_HEADER;
    this.write(AMQP_HEADER);
    writeFrame(this, 0, "open", {
      containerId: this.#containerId,
      hostname: this.#hostname,
      maxFrameSize: LARGEST_FRAME,
      // Half, so that a heartbeat that is a little late does no harm.
      idleTimeOut: Math.ceil(this.#idleMs / 2),
      desired: [SOLE_CONNECTION, "DELAYED_DELIVERY", "SHARED-SUBS"],
    });
  }

  #begin(theirs: Fields<"open">): void {
    this.theirs = theirs;
    this.#timers.pop()?.cancel();
    if (theirs.idleTimeOut) this.#timers.push(clock.every(theirs.idleTimeOut / 2, () => this.write(HEARTBEAT)));
    const watch = (): void => {
      if (clock.monotonic() - this.#lastHeard > this.#idleMs) this.destroy(new Error("It has gone silent."));
    };
    if (this.#idleMs > 0) this.#timers.push(clock.every(this.#idleMs / 2, watch));
    this.#opened.resolve();
  }
}
