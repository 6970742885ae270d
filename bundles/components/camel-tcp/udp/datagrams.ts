// How messages lie in a datagram.
import { createSocket, type Socket } from "node:dgram";
import { isIP } from "node:net";
import type { Codec, Handler } from "../codec.ts";

/** The most that IPv4 can carry in one. */
export const LARGEST_DATAGRAM = 65_507;

/** Unlike a stream, a datagram says by itself where it ends. */
export const WHOLE_DATAGRAM: Handler = { cut: (received) => ({ frame: received, used: received.length }) };

export function withinDatagram(decoders: readonly Handler[]): readonly Handler[] {
  return decoders[0]?.cut ? decoders : [WHOLE_DATAGRAM, ...decoders];
}

export function socketFor(host: string): Socket {
  return createSocket(isIP(host) === 6 ? "udp6" : "udp4");
}

/** Its last line needs no delimiter. Any other frame that is cut short is an error. */
export function messagesIn(datagram: Buffer, codec: Codec): unknown[] {
  const frames: Buffer[] = [];
  let rest = datagram;
  while (rest.length > 0) {
    const cut = codec.cut(rest, 0);
    if (!cut && codec.delimiters.length === 0) throw new Error("The datagram ends within a message.");
    frames.push(cut?.frame ?? rest);
    rest = rest.subarray(cut?.used || rest.length);
  }
  return frames.map((frame) => codec.decode(frame));
}
