import type { Broker, Connection, ConnectionOptions } from "caravanserai/activemq-broker";
import type { Wire } from "caravanserai/broker-connectors";
import type { Sends } from "../sends.ts";
import { typedComposite, type CompositeKind, type Fields } from "./composites.ts";
import { encode } from "./types.ts";

export const AMQP_FRAME = 0;
export const SASL_FRAME = 1;
export const FRAME_HEADER_BYTES = 8;

/** What the sessions of one open connection share. */
export interface Client extends Pick<ConnectionOptions, "authorise"> {
  readonly wire: Wire;
  readonly broker: Broker;
  readonly connection: Connection;
  readonly containerId: string;
  /** Absent while the broker has no accounts. */
  readonly account: string | undefined;
  readonly maxFrameSize: number;
  readonly sends: Sends;
  /** Of the messages whose frames are still arriving. */
  arrivingBytes: number;
  links: number;
}

export function writeFrame<Kind extends CompositeKind>(
  wire: Wire,
  channel: number,
  kind: Kind,
  fields: Fields<Kind>,
  payload?: Buffer,
): void {
  const performative = encode([typedComposite(kind, fields)]);
  const header = Buffer.allocUnsafe(FRAME_HEADER_BYTES);
  header.writeUInt32BE(FRAME_HEADER_BYTES + performative.length + (payload?.length ?? 0));
  header[4] = FRAME_HEADER_BYTES / 4;
  header[5] = kind.startsWith("sasl") ? SASL_FRAME : AMQP_FRAME;
  header.writeUInt16BE(channel, 6);
  wire.write(header, performative, payload);
}
