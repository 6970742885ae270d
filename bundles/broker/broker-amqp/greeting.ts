import { invalidFrame } from "caravanserai/amqp-codec";
import type { Wire, WireHandler } from "caravanserai/broker-connectors";
import { ClassicConnection } from "./v091/connection.ts";
import type { Topology } from "./v091/topology.ts";
import { CURRENT_HEADER, VERSIONS } from "./v091/versions.ts";

const PLAIN = "AMQP\0\x01\0\0";
const SASL = "AMQP\x03\x01\0\0";
const QPID = "AMQP\x01\x01\0\x0a";

/** Reads a client's first eight bytes, and hands the connection to the version that they name. */
export class Greeting implements WireHandler {
  readonly #wire: Wire;
  readonly #topology: Topology;
  #version: WireHandler | undefined;

  constructor(wire: Wire, topology: Topology) {
    this.#wire = wire;
    this.#topology = topology;
  }

  read(buffer: Buffer, start: number): number {
    if (this.#version) return this.#version.read(buffer, start);
    if (buffer.length - start < 8) return -8;
    const header = buffer.toString("latin1", start, start + 8);
    const classic = VERSIONS.get(header);
    if (classic) this.#version = new ClassicConnection(this.#wire, this.#topology, classic);
    else if (header === PLAIN || header === SASL) this.#wire.hold(this.#openModern(header === SASL));
    else this.#turnAway(header);
    return start + 8;
  }

  drained(): void {
    this.#version?.drained?.();
  }

  refuse(cause: unknown): void {
    this.#version?.refuse?.(cause);
  }

  closed(orderly: boolean): void {
    this.#version?.closed(orderly);
  }

  async #openModern(sasl: boolean): Promise<void> {
    const { ModernConnection } = await import("./v10/connection.ts");
    if (this.#wire.open) this.#version = new ModernConnection(this.#wire, this.#topology.broker, sasl);
  }

  // The answer has room for one version.
  #turnAway(header: string): void {
    const isModern = header.startsWith("AMQP") && header.slice(5, 7) === "\x01\0" && header !== QPID;
    this.#wire.write(isModern ? SASL : CURRENT_HEADER);
    // Qpid's JMS client begins each connection so, and comes again in the version that it is given.
    if (header === QPID) return this.#wire.close();
    const bytes = Buffer.from(header, "latin1").toString("hex");
    throw invalidFrame(`The client began with the bytes ${bytes}. This connector speaks AMQP 0-8, 0-9, 0-9-1 and 1.0.`);
  }
}
