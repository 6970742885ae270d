// Reads a reply's body: into memory while the budget allows, else to disk, or not at all if it is passed on as it
// arrives.
import type { IncomingMessage } from "node:http";
import { pipeline, Readable } from "node:stream";
import { Problem } from "caravanserai";
import { budget, messageOf, permanent } from "caravanserai/internal";
import { canDecompress, decompressorFor, encodingOf, TurnQueue } from "caravanserai/http-server";
import type { Exchange } from "caravanserai/routes";
import { javaError, keepStream, type LazyBody } from "caravanserai/values";
import { readableOnce } from "./bodies.ts";
import type { HttpReply } from "./call.ts";

/** Up to this size a reply is not worth counting. */
const SMALL_BYTES = 64 * 1024;
/** A reply past this share of the budget goes to disk. */
const MOST_OF_BUDGET = 1 / 4;
const GZIP_MAGIC = 0x1f;
/** Any other word that we do not know is a slip, such as "UTF-8", and the content is plain. */
const REAL_ENCODING = /\b(zstd|compress|gzip|deflate|br|aes128gcm)\b/;

type Body = HttpReply["body"];

const account = budget.account("http-client");
/**
 * The latest large reply of a unit of work stays counted until that ends. It has replaced the earlier ones as the body.
 */
const heldByUnit = new WeakMap<object, number>();
const ended = new TurnQueue<() => void>((action) => action());

function holdFor({ unit }: Exchange, bytes: number): void {
  const before = heldByUnit.get(unit);
  heldByUnit.set(unit, bytes);
  account.charge(bytes);
  if (before !== undefined) return account.release(before);
  unit.afterwards(() => {
    account.release(heldByUnit.get(unit)!);
    heldByUnit.delete(unit);
  });
}

/** Whether the content stays in an encoding that we cannot undo. */
export function staysEncoded({ headers }: IncomingMessage): boolean {
  const encoding = encodingOf(headers["content-encoding"]);
  return encoding !== undefined && !canDecompress(encoding) && REAL_ENCODING.test(encoding);
}

async function* joined(
  start: readonly Buffer[],
  rest: AsyncIterable<Buffer> | readonly Buffer[],
): AsyncGenerator<Buffer> {
  yield* start;
  yield* rest;
}

async function* uncompressed(chunks: AsyncGenerator<Buffer>, { headers }: IncomingMessage): AsyncGenerator<Buffer> {
  const encoding = encodingOf(headers["content-encoding"]);
  const first = await chunks.next();
  if (first.done) return;
  const all = joined([first.value], chunks);
  const mislabelled = encoding?.endsWith("gzip") && first.value[0] !== GZIP_MAGIC;
  if (encoding === undefined || !canDecompress(encoding) || mislabelled) return yield* all;
  // A failure of either end shows when the decompressor is read.
  yield* pipeline(Readable.from(all), decompressorFor(encoding, first.value), () => undefined);
}

async function* limited(chunks: AsyncIterable<Buffer>, limit: number): AsyncGenerator<Buffer> {
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > limit) {
      const message = `The reply is larger than maxResponseSize, ${limit} bytes.`;
      throw permanent(new Problem("LIMIT_EXCEEDED", { message, hint: "Raise it. A large reply is kept on disk." }));
    }
    yield chunk;
  }
}

async function keep(content: AsyncGenerator<Buffer>, x: Exchange | undefined): Promise<Body> {
  const chunks: Buffer[] = [];
  let size = 0;
  let body: Body;
  try {
    for (let next = await content.next(); !next.done; next = await content.next()) {
      chunks.push(next.value);
      size += next.value.length;
      account.charge(next.value.length);
      if (!x || (size <= budget.limit * MOST_OF_BUDGET && account.fits(0))) continue;
      body = await keepStream(joined(chunks, content), x);
      break;
    }
  } finally {
    account.release(size);
  }
  body ??= Buffer.concat(chunks);
  if (!Buffer.isBuffer(body)) return body;
  if (x && body.length > SMALL_BYTES) holdFor(x, body.length);
  return body.length > 0 ? body : undefined;
}

export interface BodyReading {
  readonly limit: number;
  /** Owns the temporary file of a large body. Without one, the body stays in memory. */
  readonly x: Exchange | undefined;
  done(body: Body): void;
  fail(error: unknown): void;
}

/** Most replies are small and plain, and those need no promise and no stream of their own. */
export function readReplyBody(message: IncomingMessage, { limit, x, done, fail }: BodyReading): void {
  const chunks: Buffer[] = [];
  let size = 0;
  const readTheRest = (rest: AsyncIterable<Buffer> | []): void => {
    keep(limited(uncompressed(joined(chunks, rest), message), limit), x).then(done, fail);
  };
  const finish = (): void => {
    if (size === 0) done(undefined);
    else if (message.headers["content-encoding"] !== undefined) readTheRest([]);
    else done(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks, size));
  };
  const end = (): void => ended.add(finish);
  const take = (chunk: Buffer): void => {
    chunks.push(chunk);
    size += chunk.length;
    if (size <= Math.min(SMALL_BYTES, limit)) return;
    message.off("data", take).off("end", end).pause();
    readTheRest(message);
  };
  message.on("error", fail).on("data", take).on("end", end);
}

/** A body that is read from the connection by whoever wants it. It is given up at the end of the work if nobody has. */
export function liveBody(message: IncomingMessage, label: string, x: Exchange): LazyBody {
  const { "content-length": length, "content-encoding": encoding, "transfer-encoding": framing } = message.headers;
  const hasSize = length !== undefined && encoding === undefined && framing === undefined;
  let taken = false;
  x.unit.afterwards(() => {
    if (!taken) message.destroy();
  });
  return readableOnce(label, hasSize ? Number(length) : undefined, () => {
    taken = true;
    const content = Readable.from(uncompressed(joined([], message), message), { objectMode: false });
    // A generator that waits for its next chunk cannot be stopped, so the connection is closed under it.
    const destroy = content._destroy.bind(content);
    content._destroy = (error, callback) => {
      if (!message.complete) message.destroy();
      destroy(error, callback);
    };
    return content;
  });
}

/** The server has acted on the request, so the call has not failed. Only a step that needs the body does. */
export function damagedBody(label: string, cause: unknown): LazyBody {
  const fail = (): never => {
    const message = `The request was answered, but ${label} cannot be read: ${messageOf(cause)}`;
    throw permanent(javaError("java.io.IOException", message, cause));
  };
  return { lazy: true, label, bytes: fail, stream: fail };
}
