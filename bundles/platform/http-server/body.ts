// Reads a request's body within its limit, and only as fast as the budget has room for it.
import type { IncomingMessage } from "node:http";
import type { Readable } from "node:stream";
import { budget, clock } from "caravanserai/internal";
import { canDecompress, decompressorFor, encodingOf } from "./encodings.ts";
import { HttpRefusal } from "./refusal.ts";
import type { Reservation } from "./reservation.ts";

export const MAX_BODY = 16 * 1024 * 1024;
/** A call without its body: the request, the response and the exchange. */
export const CALL_BYTES = 8192;
const FIRST_STEP_BYTES = 64 * 1024;
/** A sender who has not sent this share after so long keeps only the room that it has filled. */
const SLOW_SENDER = { share: 0.1, afterMs: 1000 };

export interface BodyRules {
  readonly limit: number;
  readonly memory: Reservation;
  readonly maxWaitMs: number;
  readonly keepsEncoding: boolean;
}

function tooLarge(size: number, limit: number): HttpRefusal | undefined {
  if (size > limit) return new HttpRefusal(413, `The body is larger than the limit of ${limit} bytes.`);
  if (size <= budget.limit) return undefined;
  return new HttpRefusal(413, `The body is larger than memoryBudget, ${budget.limit} bytes. Send it in parts.`);
}

/** The bytes to reserve before any of the body is read. Throws for a body that its headers already rule out. */
export function announcedBytes({ headers }: IncomingMessage, limit: number): number {
  const encoding = encodingOf(headers["content-encoding"]);
  if (encoding !== undefined && !canDecompress(encoding))
    throw new HttpRefusal(415, `The content encoding "${encoding}" is not gzip, deflate or br.`);
  if (headers["content-length"] === undefined) return FIRST_STEP_BYTES;
  const length = Number(headers["content-length"]);
  const refusal = tooLarge(length, limit);
  if (refusal) throw refusal;
  return length;
}

/** A small body has come with its head, and needs no stream. */
export function readAtOnce(request: IncomingMessage, limit: number): Buffer | undefined {
  const size = request.readableLength;
  if (!request.complete || size === 0 || size > limit || request.headers["content-encoding"] !== undefined) return;
  return request.read(size) as Buffer;
}

function gather(content: Readable, { limit, memory, maxWaitMs }: BodyRules): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    let growing: Promise<unknown> | undefined;
    const shrinkIfSlow = (): void => {
      if (!growing && size < (memory.bytes - CALL_BYTES) * SLOW_SENDER.share) memory.resize(CALL_BYTES + size);
    };
    const timer = clock.after(SLOW_SENDER.afterMs, shrinkIfSlow, { background: true });
    const fail = (error: unknown): void => {
      timer.cancel();
      content.off("data", take).off("end", end);
      chunks.length = 0;
      reject(error);
    };
    const finish = (): void => resolve(chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks.splice(0)));
    const end = (): void => {
      timer.cancel();
      if (growing) void growing.then(finish);
      else finish();
    };
    const goOn = (): void => {
      growing = undefined;
      content.resume();
    };
    const take = (chunk: Buffer): void => {
      size += chunk.length;
      chunks.push(chunk);
      const refusal = tooLarge(size, limit);
      if (refusal) return fail(refusal);
      if (CALL_BYTES + size <= memory.bytes) return;
      const wanted = CALL_BYTES + Math.min(limit, size * 2);
      if (memory.tryGrowTo(wanted)) return;
      content.pause();
      growing = memory.growTo(wanted, maxWaitMs).then(goOn, fail);
    };
    content.on("error", fail).on("data", take).on("end", end);
  });
}

async function decompress(bytes: Buffer, encoding: string, rules: BodyRules): Promise<Buffer> {
  const decompressor = decompressorFor(encoding, bytes).end(bytes);
  try {
    return await gather(decompressor, rules);
  } catch (error) {
    decompressor.destroy();
    if (error instanceof HttpRefusal) throw error;
    throw new HttpRefusal(400, `The body is not valid ${encoding}: ${(error as Error).message}.`);
  }
}

/** The uncompressed body, or nothing for an empty one. Afterwards the reservation holds just its size. */
export async function readBody(request: IncomingMessage, rules: BodyRules): Promise<Buffer | undefined> {
  const encoding = rules.keepsEncoding ? undefined : encodingOf(request.headers["content-encoding"]);
  const sent = await gather(request, rules);
  const body = encoding !== undefined && sent.length > 0 ? await decompress(sent, encoding, rules) : sent;
  rules.memory.resize(CALL_BYTES + body.length);
  return body.length > 0 ? body : undefined;
}
