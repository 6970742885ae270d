import { valueText, type ConnectionOptions, type Value } from "caravanserai/activemq-broker";
import {
  BODY_FRAME,
  closeFields,
  FRAME_END,
  FRAME_OVERHEAD,
  HEADER_FRAME,
  HEARTBEAT_FRAME,
  invalidFrame,
  METHOD_FRAME,
  plainLogin,
  Reader,
  refusal,
  type Fields,
  type Method,
  type MethodName,
  type Table,
} from "caravanserai/amqp-codec";
import { actingAs, type Wire, type WireHandler } from "caravanserai/broker-connectors";
import { LARGEST_FRAME, MOST_CHANNELS, tooLarge } from "../limits.ts";
import { Channel } from "./channel.ts";
import { Client } from "./client.ts";
import type { Topology } from "./topology.ts";
import type { Version } from "./versions.ts";

const SMALLEST_FRAME_MAX = 4096;
const HEARTBEAT_SECONDS = 60;
const HEARTBEAT = Buffer.of(HEARTBEAT_FRAME, 0, 0, 0, 0, 0, 0, FRAME_END);
const CAPABILITIES = [
  "publisher_confirms",
  "exchange_exchange_bindings",
  "basic.nack",
  "consumer_cancel_notify",
  "connection.blocked",
  "consumer_priorities",
  "authentication_failure_close",
  "per_consumer_qos",
  "direct_reply_to",
];
const SERVER = new Map<string, Value>([
  // Qpid's client asks whether a queue exists only if it finds its name here.
  ["product", "Caravanserai (Qpid-compatible)"],
  ["qpid.queue_lifetime_supported", "true"],
  ["capabilities", new Map(CAPABILITIES.map((name) => [name, true]))],
]);

function loginOf({ mechanism, response }: Fields<"connection.start-ok">): { user?: string; password?: string } {
  if (mechanism === "PLAIN") return plainLogin(response);
  if (mechanism === "ANONYMOUS") return {};
  if (mechanism !== "AMQPLAIN") throw refusal("ACCESS_REFUSED", `The mechanism ${mechanism} was not offered.`);
  const table = new Reader(response).entries();
  return { user: valueText(table.get("LOGIN") ?? ""), password: valueText(table.get("PASSWORD") ?? "") };
}

/** One connection in AMQP 0-8, 0-9 or 0-9-1: its frames, its handshake and its channels. */
export class ClassicConnection implements WireHandler {
  readonly #wire: Wire;
  readonly #topology: Topology;
  readonly #version: Version;
  readonly #channels = new Map<number, Channel>();
  #expected: MethodName | undefined = "connection.start-ok";
  #client: Client | undefined;
  #acting!: Pick<ConnectionOptions, "user" | "authorise">;
  #login: string | undefined;
  #capabilities: Table = new Map();
  #isQpid = false;
  #frameMax = LARGEST_FRAME;
  #current: MethodName | undefined;

  constructor(wire: Wire, topology: Topology, version: Version) {
    this.#wire = wire;
    this.#topology = topology;
    this.#version = version;
    this.#send("connection.start", {
      major: version.major,
      minor: version.minor,
      properties: SERVER,
      mechanisms: Buffer.from("PLAIN AMQPLAIN ANONYMOUS"),
      locales: Buffer.from("en_US"),
    });
  }

  read(buffer: Buffer, start: number): number {
    if (buffer.length - start < 7) return -7;
    const size = buffer.readUInt32BE(start + 3);
    // Some clients leave a frame's own eight bytes out of the count.
    if (size > this.#frameMax) throw tooLarge(`A frame of ${size} bytes`, this.#frameMax);
    if (buffer.length - start < size + FRAME_OVERHEAD) return -(size + FRAME_OVERHEAD);
    const end = start + 7 + size;
    if (buffer[end] !== FRAME_END) throw invalidFrame("A frame does not end where its size says.");
    const type = buffer[start]!;
    const id = buffer.readUInt16BE(start + 1);
    if (type === METHOD_FRAME) this.#method(id, new Reader(buffer, start + 7, end).method(this.#version.renumbered));
    else if (type === HEADER_FRAME || type === BODY_FRAME)
      this.#content(this.#channel(id), type, buffer, start + 7, end);
    else if (type !== HEARTBEAT_FRAME) throw invalidFrame(`A frame has the unknown type ${type}.`);
    this.#current = undefined;
    return end + 1;
  }

  drained(): void {
    for (const channel of this.#channels.values()) channel.goOn();
  }

  refuse(cause: unknown): void {
    for (const { publisher } of this.#channels.values()) publisher.sendConfirms();
    this.#send("connection.close", closeFields(cause, this.#current));
  }

  closed(orderly: boolean): void {
    for (const channel of this.#channels.values()) channel.close(!orderly, orderly);
    if (!this.#client) return;
    this.#topology.queues.disown(this.#client.connection);
    this.#client.connection.close();
  }

  #send<Name extends MethodName>(name: Name, fields: Partial<Fields<Name>> = {}, channel = 0): void {
    this.#wire.write(this.#version.frame(channel, name, fields));
  }

  #channel(id: number): Channel {
    const channel = this.#channels.get(id);
    if (!channel) throw refusal("CHANNEL_ERROR", `Channel ${id} is not open.`);
    return channel;
  }

  #content(channel: Channel, type: number, buffer: Buffer, start: number, end: number): void {
    if (!channel.open) return;
    try {
      if (type === HEADER_FRAME) channel.publisher.header(buffer, start, end);
      else channel.publisher.body(buffer, start, end);
    } catch (error) {
      channel.fail(error, "basic.publish");
    }
  }

  #method(id: number, method: Method): void {
    this.#current = method.name;
    if (id === 0) return this.#control(method);
    if (method.name === "channel.open") return this.#openChannel(id);
    if (method.name === "channel.close-ok") {
      if (!this.#channels.get(id)?.open) this.#channels.delete(id);
      return;
    }
    const channel = this.#channel(id);
    if (method.name === "channel.close") return this.#wire.hold(this.#closeChannel(channel));
    try {
      if (channel.open) channel.handle(method);
    } catch (error) {
      channel.fail(error, method.name);
    }
  }

  #openChannel(id: number): void {
    if (!this.#client || this.#channels.has(id) || id > MOST_CHANNELS) {
      throw refusal(
        "CHANNEL_ERROR",
        `Channel ${id} cannot be opened: it needs an open connection and a free number up to ${MOST_CHANNELS}.`,
      );
    }
    this.#channels.set(id, new Channel(id, this.#client));
    this.#send("channel.open-ok", {}, id);
  }

  /** A goodbye is answered once what came before it is on disk, or was refused in so many words. */
  async #finish(channels: readonly Channel[]): Promise<void> {
    for (const { consumers } of channels) consumers.setFlowing(false);
    await this.#client?.sends.flush(this.#topology.broker);
    for (const channel of channels) channel.close();
  }

  async #closeChannel(channel: Channel): Promise<void> {
    await this.#finish([channel]);
    this.#channels.delete(channel.id);
    this.#send("channel.close-ok", {}, channel.id);
  }

  #control(method: Method): void {
    if (method.name === "connection.close") return this.#wire.hold(this.#leave());
    if (method.name === "connection.blocked" || method.name === "connection.unblocked") return;
    if (method.name !== this.#expected)
      throw refusal(
        "COMMAND_INVALID",
        `Expected ${this.#expected ?? "connection.close"} on channel 0, not ${method.name}.`,
      );
    if (method.name === "connection.start-ok") this.#wire.hold(this.#signIn(method));
    else if (method.name === "connection.tune-ok") this.#tune(method);
    else if (method.name === "connection.open") this.#open(method.virtualHost);
  }

  async #signIn(start: Fields<"connection.start-ok">): Promise<void> {
    const login = loginOf(start);
    const capabilities = start.properties.get("capabilities");
    this.#acting = actingAs(await this.#wire.admit(login), this.#wire);
    this.#login = login.user;
    this.#wire.clientName = valueText(start.properties.get("connection_name") ?? "");
    this.#isQpid = /^qpid/i.test(valueText(start.properties.get("product") ?? ""));
    if (capabilities instanceof Map) this.#capabilities = capabilities;
    this.#expected = "connection.tune-ok";
    this.#wire.keepAlive({ readMs: this.#wire.options.handshakeTimeout as number });
    this.#send("connection.tune", { channelMax: MOST_CHANNELS, frameMax: LARGEST_FRAME, heartbeat: HEARTBEAT_SECONDS });
  }

  #tune({ frameMax, heartbeat }: Fields<"connection.tune-ok">): void {
    this.#frameMax = frameMax || LARGEST_FRAME;
    if (this.#frameMax < SMALLEST_FRAME_MAX || this.#frameMax > LARGEST_FRAME) {
      throw refusal(
        "NOT_ALLOWED",
        `frame_max must be from ${SMALLEST_FRAME_MAX} to ${LARGEST_FRAME}, not ${frameMax}.`,
      );
    }
    this.#expected = "connection.open";
    this.#wire.keepAlive({
      readMs: heartbeat * 2000,
      writeMs: heartbeat * 500,
      beat: () => this.#wire.write(HEARTBEAT),
    });
  }

  #open(virtualHost: string): void {
    // Serving every name from the one set of queues would mix what their users meant to keep apart.
    const wire = this.#wire;
    if (!["", ...(wire.options.virtualHosts as string[])].includes(virtualHost.replace(/^\//, ""))) {
      throw refusal(
        "NOT_ALLOWED",
        `This broker has only the virtual host '/'. To let '${virtualHost}' mean it too, list it in the connector's virtualHosts.`,
      );
    }
    const onBlocked = (reason: string | undefined): void => {
      if (this.#capabilities.get("connection.blocked") === true)
        this.#send(reason === undefined ? "connection.unblocked" : "connection.blocked", { reason });
    };
    const options: ConnectionOptions = {
      protocol: "amqp",
      ...this.#acting,
      onBlocked,
      onWritable: () => wire.throttle(false),
      onClosed: (reason) => wire.close(reason),
    };
    this.#client = new Client(wire, this.#topology, options, {
      version: this.#version,
      frameMax: this.#frameMax,
      login: this.#login,
      isQpid: this.#isQpid,
    });
    this.#client.hearsCancels = this.#capabilities.get("consumer_cancel_notify") === true;
    this.#expected = undefined;
    this.#send("connection.open-ok");
  }

  async #leave(): Promise<void> {
    await this.#finish([...this.#channels.values()]);
    this.#send("connection.close-ok");
    this.#wire.close();
  }
}
