// Sends over pooled connections. Each message has one to itself until its reply has come, so replies cannot be mixed up.
import type { Socket } from "node:net";
import type { Processor, RunningSite } from "caravanserai/camel-core";
import { SessionPool } from "caravanserai/delivery";
import { clock, messageOf, Outage } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { isNothing, javaError, unsuitable } from "caravanserai/values";
import { closesAfter } from "./consumer.ts";
import { delimited } from "./handlers.ts";
import { Received } from "./received.ts";
import type { Settings } from "./settings.ts";
import { dial, hangUp } from "./sockets.ts";

/** One connection of a `to`. */
class Line {
  readonly socket: Socket;
  readonly #settings: Settings;
  readonly #received = new Received();
  #waiting: { resolve(reply: Buffer | undefined): void; reject(error: unknown): void } | undefined;

  constructor(socket: Socket, settings: Settings) {
    this.socket = socket;
    this.#settings = settings;
    // Without `sync`, what the server says is read and dropped.
    socket.on("data", (chunk: Buffer) => settings.options.sync && this.#take(chunk));
    socket.on("close", () => {
      this.#received.clear();
      this.#waiting?.reject(this.#brokenOff(socket.errored ?? "it closed the connection"));
    });
  }

  get isOpen(): boolean {
    return this.socket.writable && !this.socket.readableEnded;
  }

  /** Resolves with the reply, or without `sync` once the system has the bytes. */
  async send(bytes: Buffer, timeoutMs: number, x: Exchange): Promise<Buffer | undefined> {
    const { name, options } = this.#settings;
    const ended = new Promise<Buffer | undefined>((resolve, reject) => {
      this.#waiting = { resolve, reject };
    });
    const waiting = this.#waiting!;
    const trouble = options.sync ? "did not answer" : "did not take the message";
    const giveUp = (): void =>
      waiting.reject(javaError("ExchangeTimedOutException", `${name} ${trouble} within ${timeoutMs} ms.`));
    const timer = timeoutMs > 0 ? clock.after(timeoutMs, giveUp) : undefined;
    const stopListening = x.unit.onAbort((reason) => waiting.reject(reason));
    if (!x.unit.aborted)
      this.socket.write(bytes, options.sync ? undefined : (error) => error ?? waiting.resolve(undefined));
    try {
      return await ended;
    } catch (error) {
      // A late reply must not be taken for that of the next message.
      this.socket.destroy();
      throw error;
    } finally {
      timer?.cancel();
      stopListening();
      this.#waiting = undefined;
    }
  }

  #take(chunk: Buffer): void {
    const waiting = this.#waiting;
    try {
      this.#received.add(chunk);
      const reply = waiting && this.#received.cut(this.#settings);
      if (reply) waiting.resolve(reply);
      if (reply) this.#waiting = undefined;
      // Bytes that nobody has asked for would pass for the next reply.
      if (!this.#waiting && this.#received.size > 0) this.socket.destroy();
    } catch (error) {
      waiting?.reject(error);
    }
  }

  /** If the server turns out to be well, the failure policy takes it for this message's fault. */
  #brokenOff(cause: unknown): Outage {
    const settings = this.#settings;
    const probe = async (): Promise<unknown> => (await dial(settings)).destroy();
    const trouble = settings.options.sync ? "gave no reply" : "did not take the message";
    return new Outage(`The server at ${settings.name}`, messageOf(cause), probe, { trouble });
  }
}

/** What follows the first delimiter. The server takes it for further messages, and may answer each. */
function surplusOf(delimiters: readonly Buffer[], bytes: Buffer): Buffer {
  const first = delimiters.length > 0 ? delimited(delimiters, Infinity).cut!(bytes, 0) : undefined;
  return bytes.subarray(first?.used ?? bytes.length);
}

/** Only the first line's reply would be read, and a value with a line break in it could add a request of its own. */
function refuseFurtherLines({ name, codec }: Settings, surplus: Buffer): void {
  if (surplus.every((byte) => codec.delimiters.some((delimiter) => delimiter.includes(byte)))) return;
  throw unsuitable(
    `The body has several lines, so ${name} would take it for several requests.`,
    "Split it first. If the server answers them as one, use netty: with autoAppendDelimiter=false.",
  );
}

export function produce(settings: Settings, site: RunningSite): Processor {
  const { name, codec, options, headers, replyTimeout } = settings;
  const pool = new SessionPool<Line>({
    subject: `The server at ${name}`,
    most: options.producerPoolMaxTotal > 0 ? options.producerPoolMaxTotal : Infinity,
    idleMs: options.producerPoolMinEvictableIdle,
    open: async (signal) => new Line(await dial(settings, signal), settings),
    isOpen: (line) => line.isOpen,
    close: ({ socket }) => socket.destroySoon(),
    refusesLogin: () => false,
  });
  site.scope.own(`connections to ${name}`, () => pool.close());
  return async (x) => {
    if (isNothing(x.body)) throw unsuitable(`There is no body to send to ${name}.`, "Set one first.");
    const bytes = codec.encode(x.body);
    const surplus = options.sync ? surplusOf(codec.delimiters, bytes) : undefined;
    if (surplus && settings.endsLines) refuseFurtherLines(settings, surplus);
    const timeoutMs = Number((headers.timeout && x.headers.get(headers.timeout)) ?? replyTimeout);
    const reply = await pool.use(async (line) => {
      const answer = await line.send(bytes, timeoutMs, x);
      // A further reply would pass for that of the next message.
      if (closesAfter(settings, x) || surplus?.length) hangUp(line.socket);
      return answer;
    });
    if (reply) x.body = codec.decode(reply);
  };
}
