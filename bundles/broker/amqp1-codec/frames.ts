import type { Wire } from "caravanserai/broker-connectors";
import { typedComposite, type CompositeKind, type Fields } from "./composites.ts";
import { encode } from "./types.ts";

export const AMQP_FRAME = 0;
export const SASL_FRAME = 1;
export const FRAME_HEADER_BYTES = 8;
export const AMQP_HEADER = "AMQP\0\x01\0\0";
export const SASL_HEADER = "AMQP\x03\x01\0\0";
export const HEARTBEAT = Buffer.of(0, 0, 0, FRAME_HEADER_BYTES, 2, AMQP_FRAME, 0, 0);
export const SOLE_CONNECTION = "sole-connection-for-container";

type Outlet = Pick<Wire, "write">;

function fillHeader(frame: Buffer, size: number, type: number, channel: number): void {
  frame.writeUInt32BE(size);
  frame[4] = FRAME_HEADER_BYTES / 4;
  frame[5] = type;
  frame.writeUInt16BE(channel, 6);
}

export function writeFrame<Kind extends CompositeKind>(
  wire: Outlet,
  channel: number,
  kind: Kind,
  fields: Fields<Kind>,
  payload?: Buffer,
): void {
  const performative = encode([typedComposite(kind, fields)]);
  const header = Buffer.allocUnsafe(FRAME_HEADER_BYTES);
  const type = kind.startsWith("sasl") ? SASL_FRAME : AMQP_FRAME;
  fillHeader(header, FRAME_HEADER_BYTES + performative.length + (payload?.length ?? 0), type, channel);
  wire.write(header, performative, payload);
}

export interface Transfer {
  readonly handle: number;
  readonly deliveryId: number;
  readonly settled: boolean;
}

/** A frame's header and a list of six fields of fixed width: handle, id, tag, format, settled and more. */
const TRANSFER = Buffer.from(
  "0000000000000000 005314c01406 7000000000 7000000000 a00400000000 43 42 42".replaceAll(" ", ""),
  "hex",
);
const TRANSFER_AT = { handle: 15, deliveryId: 20, tag: 26, settled: 31, more: 32 };
const TRUE = 0x41;

/** There is one for each message, so it is filled into a pattern. The delivery's id is also its tag. */
export function writeTransfer(wire: Outlet, channel: number, transfer: Transfer, more: boolean, payload: Buffer): void {
  const frame = Buffer.allocUnsafe(TRANSFER.length);
  frame.set(TRANSFER);
  fillHeader(frame, frame.length + payload.length, AMQP_FRAME, channel);
  frame.writeUInt32BE(transfer.handle, TRANSFER_AT.handle);
  frame.writeUInt32BE(transfer.deliveryId, TRANSFER_AT.deliveryId);
  frame.writeUInt32BE(transfer.deliveryId, TRANSFER_AT.tag);
  if (transfer.settled) frame[TRANSFER_AT.settled] = TRUE;
  if (more) frame[TRANSFER_AT.more] = TRUE;
  wire.write(frame, payload);
}
