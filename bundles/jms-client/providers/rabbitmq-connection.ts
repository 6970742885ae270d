// Two mendings of amqplib's connection, for which it has no options.
import type { Socket } from "node:net";
import type { ChannelModel } from "amqplib";

interface Frame {
  readonly fields?: { readonly headers?: Record<string, unknown> };
}

interface Connection {
  readonly stream: Socket;
  /** Begins with the frame that `recvFrame` decodes next. */
  readonly unparsed: { readonly bytes: Buffer };
  recvFrame(): Frame | false;
}

/** amqplib makes a system call for each frame. This sends those of a turn in one. */
function batchWrites(socket: Socket): void {
  const write = socket.write.bind(socket);
  socket.write = (frame: Uint8Array): boolean => {
    if (socket.writableCorked === 0) {
      socket.cork();
      process.nextTick(() => socket.uncork());
    }
    return write(frame);
  };
}

/** A header's 64-bit integer as the frame has it: behind the length of its name, the name and the type `l`. */
function exactLong(frame: Buffer, name: string, rounded: number): bigint | number {
  const prefix = Buffer.concat([Buffer.of(Buffer.byteLength(name)), Buffer.from(`${name}l`)]);
  const end = 7 + frame.readUInt32BE(3);
  for (let at = -1; (at = frame.subarray(0, end - 8).indexOf(prefix, at + 1)) >= 0; ) {
    const exact = frame.readBigInt64BE(at + prefix.length);
    if (Number(exact) === rounded) return exact;
  }
  return rounded;
}

/** amqplib rounds such an integer to a number, which would make different ids equal. */
function keepLongs(connection: Connection): void {
  const decode = connection.recvFrame.bind(connection);
  let refilled = false;
  connection.recvFrame = () => {
    const { bytes } = connection.unparsed;
    refilled = false;
    const frame = decode();
    // After reading more, it has called itself, and that call has seen the frame's bytes.
    const headers = frame && !refilled ? frame.fields?.headers : undefined;
    refilled = true;
    for (const name in headers) {
      const value = headers[name];
      if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) headers[name] = exactLong(bytes, name, value);
    }
    return frame;
  };
}

export function mendConnection(model: ChannelModel): void {
  const connection = model.connection as unknown as Connection;
  batchWrites(connection.stream);
  keepLongs(connection);
}
