import {
  formatDestination,
  RIGHT_VERBS,
  topic,
  type Connection,
  type ConnectionOptions,
  type Destination,
  type Right,
  type Transaction,
} from "caravanserai/activemq-broker";
import {
  BODY_FRAME,
  FRAME_END,
  FRAME_OVERHEAD,
  refusal,
  writer,
  type Fields,
  type MethodName,
} from "caravanserai/amqp-codec";
import type { Wire } from "caravanserai/broker-connectors";
import { Sends } from "../sends.ts";
import { TOPIC_EXCHANGE } from "./messages.ts";
import type { Topology } from "./topology.ts";
import type { Version } from "./versions.ts";

const END = Buffer.of(FRAME_END);

/** An exchange has the rights of the topic of its name, and `amq.topic` those of the topics that the key covers. */
export function guardOf(exchange: string, key = "#"): Destination {
  return topic(exchange === TOPIC_EXCHANGE ? key.replace(/(^|\.)#(\..*)?$/s, "$1>") || ">" : exchange);
}

/** What a channel's consumers and its publisher need of it. */
export interface ChannelEnd {
  readonly id: number;
  readonly open: boolean;
  readonly transaction: Transaction | undefined;
  send<Name extends MethodName>(name: Name, fields?: Partial<Fields<Name>>): void;
  fail(cause: unknown, method: MethodName): void;
  /** Reads on after the step, which runs once all before it is on disk. */
  onceStored(method: MethodName, step: () => unknown): void;
  /** The name of the queue behind direct reply-to. */
  replyQueue(): string;
}

/** What the handshake has settled. */
export interface Terms {
  readonly version: Version;
  readonly frameMax: number;
  readonly login: string | undefined;
  /** It is Qpid's JMS client, whose ways are in `qpid/`. */
  readonly isQpid: boolean;
}

/** What the channels of one signed-in connection share. */
export class Client {
  readonly wire: Wire;
  readonly topology: Topology;
  readonly connection: Connection;
  readonly login: string | undefined;
  readonly frameMax: number;
  readonly isQpid: boolean;
  readonly #version: Version;
  readonly sends = new Sends();
  readonly #acting: Pick<ConnectionOptions, "user" | "authorise">;
  readonly mayReceive: ConnectionOptions["mayReceive"];
  hearsCancels = false;
  /** Of the messages whose bodies are still arriving. */
  arrivingBytes = 0;
  consumers = 0;

  constructor(wire: Wire, topology: Topology, options: ConnectionOptions, terms: Terms) {
    this.wire = wire;
    this.topology = topology;
    this.frameMax = terms.frameMax;
    this.login = terms.login;
    this.isQpid = terms.isQpid;
    this.#version = terms.version;
    this.#acting = options;
    this.mayReceive = options.mayReceive;
    // A publisher needs the right to its exchange, which `demand` checks, and none to the queues behind that.
    this.connection = topology.broker.connect({
      ...options,
      authorise: (right, target) => right === "write" || options.authorise!(right, target),
    });
  }

  countArriving(bytes: number): void {
    this.arrivingBytes += bytes;
    this.wire.assembling(this.arrivingBytes, true);
  }

  demand(right: Right, destination: Destination): void {
    if (this.#acting.authorise!(right, destination)) return;
    throw refusal(
      "ACCESS_REFUSED",
      `The user '${this.#acting.user}' may not ${RIGHT_VERBS[right]} ${formatDestination(destination)}.`,
    );
  }

  send<Name extends MethodName>(channel: number, name: Name, fields: Partial<Fields<Name>> = {}): void {
    this.wire.write(this.#version.frame(channel, name, fields));
  }

  sendContent<Name extends MethodName>(
    channel: number,
    name: Name,
    fields: Partial<Fields<Name>>,
    properties: Buffer,
    body: Buffer,
  ): void {
    const most = this.frameMax - FRAME_OVERHEAD;
    writer.method(channel, name, fields).contentHeader(channel, body.length, properties);
    if (body.length === 0) this.wire.write(writer.take());
    for (let at = 0; at < body.length; at += most) {
      const part = body.length <= most ? body : body.subarray(at, at + most);
      this.wire.write(writer.opening(BODY_FRAME, channel, part.length).take(), part, END);
    }
  }
}
