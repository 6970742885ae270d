import { isProblem } from "caravanserai";
import type { Broker, Connection, ConnectionOptions } from "caravanserai/activemq-broker";
import { invalidFrame, plainLogin } from "caravanserai/amqp-codec";
import {
  AMQP_FRAME,
  AMQP_HEADER,
  errorOf,
  FRAME_HEADER_BYTES,
  HEARTBEAT,
  readComposite,
  Reader,
  refusal,
  required,
  SASL_FRAME,
  SASL_HEADER,
  SOLE_CONNECTION,
  symbolMap,
  types,
  writeFrame,
  type Composite,
  type Fields,
} from "caravanserai/amqp1-codec";
import { actingAs, type Wire, type WireHandler } from "caravanserai/broker-connectors";
import { LARGEST_FRAME, MOST_CHANNELS, tooLarge } from "../limits.ts";
import { Sends } from "../sends.ts";
import type { Client } from "./client.ts";
import { Session } from "./session.ts";

const SMALLEST_FRAME = 512;
const IDLE_MS = 60_000;
const SHORTEST_HEARTBEAT_MS = 50;
const SASL_OK = 0;
const SASL_REFUSED = 1;

/** One AMQP 1.0 connection: its frames, SASL and its sessions. */
export class ModernConnection implements WireHandler {
  readonly #wire: Wire;
  readonly #broker: Broker;
  readonly #sessions = new Map<number, Session>();
  #stage: "sasl" | "header" | "open" | "opened";
  #acting: Pick<ConnectionOptions, "user" | "authorise"> | undefined;
  #account: string | undefined;
  #client: Client | undefined;

  constructor(wire: Wire, broker: Broker, sasl: boolean) {
    this.#wire = wire;
    this.#broker = broker;
    this.#stage = sasl ? "sasl" : "open";
    wire.write(sasl ? SASL_HEADER : AMQP_HEADER);
    if (sasl) writeFrame(wire, 0, "sasl-mechanisms", { mechanisms: ["PLAIN", "ANONYMOUS"] });
  }

  read(buffer: Buffer, start: number): number {
    if (buffer.length - start < FRAME_HEADER_BYTES) return -FRAME_HEADER_BYTES;
    if (this.#stage === "header") {
      this.#stage = "open";
      this.#wire.write(AMQP_HEADER);
      if (buffer.toString("latin1", start, start + 8) !== AMQP_HEADER)
        throw invalidFrame("The header of AMQP 1.0 must follow SASL.");
      return start + 8;
    }
    const size = buffer.readUInt32BE(start);
    const offset = buffer[start + 4]! * 4;
    if (size > LARGEST_FRAME) throw tooLarge(`A frame of ${size} bytes`, LARGEST_FRAME);
    if (
      offset < FRAME_HEADER_BYTES ||
      offset > size ||
      buffer[start + 5] !== (this.#stage === "sasl" ? SASL_FRAME : AMQP_FRAME)
    ) {
      throw invalidFrame("A frame's header has a wrong size, offset or type.");
    }
    if (buffer.length - start < size) return -size;
    if (offset === size) return start + size;
    const reader = new Reader(buffer.subarray(start + offset, start + size));
    const frame = readComposite(reader.next());
    if (!frame) throw invalidFrame("A frame holds no performative.");
    this.#handle(buffer.readUInt16BE(start + 6), frame, reader.buffer.subarray(reader.position));
    return start + size;
  }

  drained(): void {
    for (const session of this.#sessions.values()) session.regulate();
  }

  refuse(cause: unknown): void {
    if (this.#stage === "sasl") return writeFrame(this.#wire, 0, "sasl-outcome", { code: SASL_REFUSED });
    if (this.#stage === "header") return;
    if (this.#stage === "open") this.#sendOpen(true);
    writeFrame(this.#wire, 0, "close", { error: errorOf(cause) });
  }

  closed(orderly: boolean): void {
    for (const session of this.#sessions.values()) session.close(orderly ? "detached" : "lost");
    this.#client?.connection.close();
  }

  #handle(channel: number, frame: Composite, payload: Buffer): void {
    const client = this.#client;
    if (!client) {
      if (frame.kind === "sasl-init" && this.#stage === "sasl") return this.#wire.hold(this.#signIn(frame));
      if (frame.kind === "open" && this.#stage === "open") return this.#wire.hold(this.#open(frame));
      throw invalidFrame(`The frame ${frame.kind} came before the connection was open.`);
    }
    const session = this.#sessions.get(channel);
    if (frame.kind === "close") return this.#wire.hold(this.#leave(client));
    if (frame.kind === "begin" && !session && channel <= MOST_CHANNELS) {
      this.#sessions.set(channel, new Session(client, channel, frame));
      return;
    }
    if (!session)
      throw refusal("illegal-state", `Channel ${channel} has no session; channels go up to ${MOST_CHANNELS}.`);
    if (frame.kind !== "end") return session.handle(frame, payload);
    session.close("detached");
    this.#sessions.delete(channel);
    writeFrame(this.#wire, channel, "end", {});
  }

  async #admit(login: { user?: string; password?: string }): Promise<void> {
    const identity = await this.#wire.admit(login);
    this.#acting = actingAs(identity, this.#wire);
    this.#account = identity.name === login.user ? login.user : undefined;
    this.#wire.keepAlive({ readMs: this.#wire.options.handshakeTimeout as number });
  }

  async #signIn({ mechanism, response }: Fields<"sasl-init">): Promise<void> {
    if (mechanism !== "ANONYMOUS" && (mechanism !== "PLAIN" || !response))
      throw invalidFrame("Sign in with ANONYMOUS, or with PLAIN and an initial response.");
    await this.#admit(mechanism === "PLAIN" ? plainLogin(response!) : {});
    this.#stage = "header";
    writeFrame(this.#wire, 0, "sasl-outcome", { code: SASL_OK });
  }

  async #open(open: Fields<"open">): Promise<void> {
    const wire = this.#wire;
    const containerId = required(open.containerId, "container-id");
    const maxFrameSize = Math.min(open.maxFrameSize ?? Infinity, LARGEST_FRAME);
    if (maxFrameSize < SMALLEST_FRAME)
      throw refusal("invalid-field", `max-frame-size must be at least ${SMALLEST_FRAME}.`);
    if (!this.#acting) await this.#admit({});
    if (!wire.open) return;
    wire.clientName = containerId;
    const connection = this.#connect(containerId || undefined, open.desired?.includes(SOLE_CONNECTION) === true);
    this.#client = {
      wire,
      connection,
      containerId,
      maxFrameSize,
      broker: this.#broker,
      account: this.#account,
      authorise: this.#acting!.authorise,
      sends: new Sends(),
      arrivingBytes: 0,
      links: 0,
    };
    this.#sendOpen(false);
    const writeMs = open.idleTimeOut ? Math.max(open.idleTimeOut / 2, SHORTEST_HEARTBEAT_MS) : 0;
    wire.keepAlive({ readMs: 2 * IDLE_MS, writeMs, beat: () => wire.write(HEARTBEAT) });
  }

  /** A container may have many connections, unless it asks to have one. Only the first has its id as the client id. */
  #connect(clientId: string | undefined, sole: boolean): Connection {
    const wire = this.#wire;
    try {
      return this.#broker.connect({
        protocol: "amqp",
        clientId,
        ...this.#acting,
        onWritable: () => wire.throttle(false),
        onClosed: (reason) => wire.close(reason),
      });
    } catch (error) {
      if (sole || !isProblem(error) || error.code !== "CLIENT_ID_IN_USE") throw error;
      return this.#connect(undefined, true);
    }
  }

  #sendOpen(failed: boolean): void {
    this.#stage = "opened";
    writeFrame(this.#wire, 0, "open", {
      containerId: this.#broker.configuration.brokerName,
      maxFrameSize: LARGEST_FRAME,
      channelMax: MOST_CHANNELS,
      idleTimeOut: IDLE_MS,
      offered: ["ANONYMOUS-RELAY", "DELAYED_DELIVERY", "SHARED-SUBS", SOLE_CONNECTION],
      properties: symbolMap({
        product: types.wrap_string("Caravanserai"),
        "queue-prefix": types.wrap_string("queue://"),
        "topic-prefix": types.wrap_string("topic://"),
        "amqp:connection-establishment-failed": failed ? types.wrap_boolean(true) : undefined,
      }),
    });
  }

  async #leave({ sends }: Client): Promise<void> {
    await sends.flush(this.#broker);
    for (const session of this.#sessions.values()) session.close("detached");
    writeFrame(this.#wire, 0, "close", {});
    this.#wire.close();
  }
}
