import type { IncomingMessage } from "node:http";
import { afterReading } from "./turn.ts";

export const MAX_BODY = 16 * 1024 * 1024;

/** A message that cannot be taken, with the status that says so. */
export class HttpRefusal extends Error {
  override readonly name = "HttpRefusal";
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function isRefusal(error: unknown): error is HttpRefusal {
  return (error as Error | undefined)?.name === "HttpRefusal";
}

function tooLarge(limit: number): HttpRefusal {
  return new HttpRefusal(413, `The body is larger than the limit of ${limit} bytes.`);
}

async function decompress(bytes: Buffer, encoding: string, limit: number): Promise<Buffer> {
  const { gunzip, inflate, brotliDecompress } = await import("node:zlib");
  const decode = new Map([
    ["gzip", gunzip],
    ["x-gzip", gunzip],
    ["deflate", inflate],
    ["br", brotliDecompress],
  ]).get(encoding);
  if (!decode) throw new HttpRefusal(415, `The content encoding "${encoding}" is not gzip, deflate or br.`);
  return new Promise((resolve, reject) => {
    decode(bytes, { maxOutputLength: limit }, (error: NodeJS.ErrnoException | null, plain) => {
      if (!error) resolve(plain);
      else
        reject(
          error.code === "ERR_BUFFER_TOO_LARGE"
            ? tooLarge(limit)
            : new HttpRefusal(400, `The body is not valid ${encoding}: ${error.message}.`),
        );
    });
  });
}

type Done = (body: Buffer | undefined) => void;
type Fail = (error: Error) => void;

function deliver(message: IncomingMessage, bytes: Buffer, limit: number, done: Done, fail: Fail): void {
  const encoding = message.headers["content-encoding"]?.toLowerCase();
  if (encoding === undefined || encoding === "identity") done(bytes);
  else decompress(bytes, encoding, limit).then(done, fail);
}

function gather(message: IncomingMessage, limit: number, done: Done, fail: Fail): void {
  const chunks: Buffer[] = [];
  let size = 0;
  const finish = (): void =>
    size === 0
      ? done(undefined)
      : deliver(message, chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks, size), limit, done, fail);
  const ended = (): void => afterReading(finish);
  const take = (chunk: Buffer): void => {
    size += chunk.length;
    chunks.push(chunk);
    if (size <= limit) return;
    message.off("data", take).off("end", ended);
    chunks.length = 0;
    fail(tooLarge(limit));
  };
  message.on("error", fail);
  if (message.method && Number(message.headers["content-length"]) > limit) fail(tooLarge(limit));
  else message.on("data", take).on("end", ended);
}

/** Reads and uncompresses the body of a request or a response. An empty one gives `undefined`. */
export function readBody(message: IncomingMessage, limit: number, done: Done, fail: Fail): void {
  const size = message.readableLength;
  // A small body has come with its head, and needs no stream.
  const whole = message.complete && size > 0 && size <= limit ? (message.read(size) as Buffer | null) : null;
  if (whole) deliver(message, whole, limit, done, fail);
  else gather(message, limit, done, fail);
}
