import { createReadStream, openSync, readFileSync, statSync } from "node:fs";
import { open, rm, type FileHandle } from "node:fs/promises";
import type { Readable } from "node:stream";
import { isAnyArrayBuffer } from "node:util/types";
import { budget } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { removeOrphanedBodies, temporaryBodyPath } from "./temporary-bodies.ts";

const MAX_STREAM_IN_MEMORY = 4 * 1024 * 1024;

/** Content that is read only when a step asks for it, and as often as steps ask. */
export interface LazyBody {
  readonly lazy: true;
  /** What traces show in its place. */
  readonly label: string;
  readonly size?: number;
  readonly charset?: string;
  /** Set when the content is exactly this local file, which can then be copied without being read. */
  readonly path?: string;
  bytes(): Buffer;
  stream(): Readable;
}

export function isLazyBody(value: unknown): value is LazyBody {
  return (
    typeof value === "object" &&
    value !== null &&
    (value as LazyBody).lazy === true &&
    typeof (value as LazyBody).stream === "function"
  );
}

export function fileBody(path: string, details: { readonly size?: number; readonly charset?: string } = {}): LazyBody {
  // Opened at once, so that the stream outlives a move or removal of the file.
  const stream = (): Readable => createReadStream(path, { fd: openSync(path, "r"), highWaterMark: 256 * 1024 });
  const bytes = (): Buffer => {
    budget.checkWhole(details.size ?? statSync(path).size, `The file ${path}`);
    return readFileSync(path);
  };
  return { lazy: true, label: `file ${path}`, path, ...details, bytes, stream };
}

/** The same bytes as a Buffer, if the value is bytes in memory. */
export function bytesView(value: unknown): Buffer | undefined {
  if (Buffer.isBuffer(value)) return value;
  if (ArrayBuffer.isView(value)) return Buffer.from(value.buffer, value.byteOffset, value.byteLength);
  return isAnyArrayBuffer(value) ? Buffer.from(value) : undefined;
}

/** The length of text or bytes. 0 for anything else, and where it is not known. */
export function sizeOf(body: unknown): number {
  if (isLazyBody(body)) return body.size ?? 0;
  return typeof body === "string" || body instanceof Uint8Array ? body.length : 0;
}

/** A stream of bytes, as opposed to one of objects. */
export function isByteStream(value: unknown): value is Readable {
  return (
    typeof (value as Readable | undefined)?.pipe === "function" && (value as Readable).readableObjectMode === false
  );
}

/**
 * Makes a body of bytes that can be read only once: a Buffer, or past 4 MB a temporary file that lasts as long as the
 * unit of work.
 */
export async function keepStream(
  source: AsyncIterable<Uint8Array | string>,
  x: { readonly unit: Pick<Exchange["unit"], "afterwards"> },
): Promise<Buffer | LazyBody> {
  let path: string | undefined;
  const remove = async (): Promise<unknown> => path && rm(path, { force: true });
  let chunks: Uint8Array[] = [];
  let size = 0;
  let written = 0;
  let file: FileHandle | undefined;
  try {
    for await (const chunk of source) {
      const bytes = typeof chunk === "string" ? Buffer.from(chunk) : chunk;
      chunks.push(bytes);
      size += bytes.length;
      if (size - written <= MAX_STREAM_IN_MEMORY) continue;
      await removeOrphanedBodies();
      path ??= temporaryBodyPath();
      file ??= await open(path, "wx", 0o600);
      await file.appendFile(Buffer.concat(chunks));
      chunks = [];
      written = size;
    }
    if (!file) return Buffer.concat(chunks);
    await file.appendFile(Buffer.concat(chunks));
  } catch (error) {
    await remove();
    throw error;
  } finally {
    if (file) await file.close();
  }
  x.unit.afterwards(remove);
  return fileBody(path!, { size });
}

/** Several items of an async iterable at once, so that `split` pays for one promise and not for one each. */
export class Batch<T = unknown> {
  readonly isBatch = true;
  readonly items: readonly T[];

  constructor(items: readonly T[]) {
    this.items = items;
  }
}

/** An item that `split` makes a message of, with headers of its own. */
export class MessagePart {
  readonly body: unknown;
  readonly headers: Readonly<Record<string, unknown>>;

  constructor(body: unknown, headers: Readonly<Record<string, unknown>>) {
    this.body = body;
    this.headers = headers;
  }
}

export function isBatch(value: unknown): value is Batch {
  return (value as Batch | undefined)?.isBatch === true;
}

/** The items that one value of an async iterable stands for. */
export function unbatched(value: unknown): readonly unknown[] {
  return isBatch(value) ? value.items : [value];
}
