// amqplib runs the connection and its channels. Messages' own bytes are written and read here, through parts of it that
// have no types: it allocates two buffers and makes a system call for each message, and rounds 64-bit headers, which
// would make different ids equal. Its version is therefore pinned, and the interop tests vouch for a new one.
import type { Socket } from "node:net";
import type { Channel, ChannelModel, ConfirmChannel, Message as AmqpMessage } from "amqplib";
import { Problem } from "caravanserai";
import { permanent } from "caravanserai/internal";
import { NO_PROPERTIES } from "caravanserai/messages";
import {
  FRAME_OVERHEAD,
  Reader,
  Writer,
  writer,
  type Fields,
  type Properties,
  type Table,
} from "caravanserai/amqp-codec";

/** Where the properties begin in a content header's frame. */
const PROPERTIES_AT = 19;
const LONGEST_SHORT_STRING = 255;

interface Connection {
  readonly stream: Socket;
  readonly frameMax: number;
  /** Begins with the frame that `recvFrame` decodes next. */
  readonly unparsed: { readonly bytes: Buffer };
  recvFrame(): { readonly fields?: { readonly headers?: object; frame?: Buffer } } | false;
}

interface Confirming {
  readonly ch: number;
  readonly connection: Connection;
  pushConfirmCallback(answered: (error: unknown) => void): void;
}

/** Sends the frames of a turn in one system call. */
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

/** Leaves the frame among the properties of a message that has headers. */
function keepHeaderFrames(connection: Connection): void {
  const decode = connection.recvFrame.bind(connection);
  connection.recvFrame = () => {
    const { bytes } = connection.unparsed;
    const decoded = decode();
    // When it has to read more it calls itself, and the innermost call is the one that saw the frame.
    if (decoded && decoded.fields?.headers && Object.keys(decoded.fields.headers).length > 0)
      decoded.fields.frame ??= bytes;
    return decoded;
  };
}

export function takeOverMessages(model: ChannelModel): void {
  const connection = model.connection as unknown as Connection;
  batchWrites(connection.stream);
  keepHeaderFrames(connection);
}

/** Ends a connection that RabbitMQ does not read from, as during an alarm. */
export function cutOff(model: ChannelModel): void {
  (model.connection as unknown as Connection).stream.destroy(new Error("The connection was closed."));
}

/** With their exact values and types. */
export function headersOf({ properties }: AmqpMessage): Table {
  const { frame } = properties as { frame?: Buffer };
  return frame ? new Reader(frame, PROPERTIES_AT, 7 + frame.readUInt32BE(3)).properties().headers! : NO_PROPERTIES;
}

/** Leaves with the sends of the same turn, where amqplib's would wait for the next. The channel must be open. */
export function acknowledge(channel: Channel, tag: number, multiple: boolean): void {
  const { ch, connection } = channel as unknown as Confirming;
  connection.stream.write(writer.method(ch, "basic.ack", { tag, multiple }).take());
}

function unwritable(reason: string): Problem {
  return permanent(new Problem("MESSAGE_INVALID", { message: `AMQP cannot carry this message: ${reason}.` }));
}

/** The writer would cut it short. */
function checkShort(what: string, text: unknown): void {
  if (
    typeof text !== "string" ||
    text.length * 3 <= LONGEST_SHORT_STRING ||
    Buffer.byteLength(text) <= LONGEST_SHORT_STRING
  )
    return;
  throw unwritable(`its ${what} has more than ${LONGEST_SHORT_STRING} bytes`);
}

/** Publishes on a channel that is used for nothing else. */
export class Outflow {
  readonly #channel: Confirming;
  readonly #frames = new Writer();
  #due = false;
  #open = true;

  constructor(channel: ConfirmChannel) {
    this.#channel = channel as unknown as Confirming;
    channel.on("close", () => {
      this.#open = false;
    });
  }

  publish(
    publish: Partial<Fields<"basic.publish">>,
    properties: Properties,
    body: Buffer,
    answered: (error: unknown) => void,
  ): void {
    const {
      ch,
      connection: { frameMax },
    } = this.#channel;
    if (!this.#open) throw new Error("The channel has closed.");
    checkShort("destination", publish.key);
    for (const name in properties) checkShort(name, properties[name as keyof Properties]);
    for (const name of properties.headers?.keys() ?? []) checkShort("name of a header", name);
    const encoded = writer.properties(properties).take();
    if (PROPERTIES_AT + encoded.length >= frameMax)
      throw unwritable(
        `its headers take ${encoded.length} bytes, and a frame has room for ${frameMax - PROPERTIES_AT - 1}`,
      );
    this.#frames
      .method(ch, "basic.publish", publish)
      .contentHeader(ch, body.length, encoded)
      .content(ch, body, frameMax - FRAME_OVERHEAD);
    this.#channel.pushConfirmCallback(answered);
    if (!this.#due) process.nextTick(this.#flush);
    this.#due = true;
  }

  readonly #flush = (): void => {
    const frames = this.#frames.take();
    this.#due = false;
    if (this.#open) this.#channel.connection.stream.write(frames);
  };
}
