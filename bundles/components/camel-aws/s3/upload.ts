// Uploads a body of any size within a fixed amount of memory.
import { open } from "node:fs/promises";
import type { CompletedPart } from "@aws-sdk/client-s3";
import { isLazyBody, type LazyBody } from "caravanserai/values";
import type { Bucket } from "./bucket.ts";
import type { Attributes } from "./headers.ts";

const MOST_PARTS = 10_000;
const PARTS_AT_ONCE = 4;

export interface Upload {
  readonly key: string;
  readonly attributes: Attributes;
  readonly partSize: number;
  readonly onlyIfNew: boolean;
  readonly signal: AbortSignal;
}

export interface Uploaded {
  readonly ETag?: string | undefined;
  readonly VersionId?: string | undefined;
}

/** Cuts content into parts. A part that is shorter than asked for is the last. */
interface Cutter {
  /** `room` gives a buffer of a part's size, which the cutter may fill. */
  next(room: () => Buffer): Promise<Buffer>;
  close(): unknown;
}

function cutBytes(bytes: Buffer, partSize: number): Cutter {
  let position = 0;
  return {
    next() {
      position += partSize;
      return Promise.resolve(bytes.subarray(position - partSize, position));
    },
    close: () => undefined,
  };
}

async function cutFile(path: string): Promise<Cutter> {
  const file = await open(path);
  return {
    async next(room) {
      const part = room();
      let filled = 0;
      for (let count = 1; count > 0 && filled < part.length; filled += count)
        count = (await file.read(part, filled, part.length - filled)).bytesRead;
      return part.subarray(0, filled);
    },
    close: () => file.close(),
  };
}

function cutStream(body: LazyBody): Cutter {
  const stream = body.stream();
  const chunks = (stream as AsyncIterable<Buffer>)[Symbol.asyncIterator]();
  let rest: Buffer | undefined = Buffer.alloc(0);
  return {
    async next(room) {
      const part = room();
      let filled = 0;
      while (rest && filled < part.length) {
        const count = rest.copy(part, filled);
        filled += count;
        rest = count < rest.length ? rest.subarray(count) : ((await chunks.next()).value as Buffer | undefined);
      }
      return part.subarray(0, filled);
    },
    close: () => stream.destroy(),
  };
}

async function cutterOf(content: Buffer | LazyBody, partSize: number): Promise<Cutter> {
  if (!isLazyBody(content)) return cutBytes(content, partSize);
  return content.path === undefined ? cutStream(content) : cutFile(content.path);
}

/** Each part is whole in memory, so that its hash is signed, and the client can send it again by itself. */
async function uploadInParts(bucket: Bucket, upload: Upload, first: Buffer, cutter: Cutter): Promise<Uploaded> {
  const { key: Key, attributes, signal, onlyIfNew } = upload;
  const named = { Bucket: bucket.name, Key };
  const { UploadId } = await bucket.call(signal, (s3, how) =>
    s3.createMultipartUpload({ ...named, ...attributes }, how),
  );
  const Parts: CompletedPart[] = [];
  /** Each gives its buffer back once it is sent. */
  const inFlight: Promise<Buffer>[] = [];
  async function send(Body: Buffer, PartNumber: number): Promise<Buffer> {
    const { ETag } = await bucket.call(signal, (s3, how) =>
      s3.uploadPart({ ...named, UploadId, PartNumber, Body }, how),
    );
    Parts[PartNumber - 1] = { ETag, PartNumber };
    return Body;
  }
  try {
    let part = first;
    for (let number = 1; part.length > 0; number++) {
      const sending = send(part, number);
      // The first failure is the one that is reported.
      sending.catch(() => undefined);
      inFlight.push(sending);
      if (part.length < first.length) break;
      const spare = inFlight.length >= PARTS_AT_ONCE ? await inFlight.shift() : undefined;
      part = await cutter.next(() => spare ?? Buffer.allocUnsafe(first.length));
    }
    await Promise.all(inFlight);
    const completion = { ...named, UploadId, MultipartUpload: { Parts }, IfNoneMatch: onlyIfNew ? "*" : undefined };
    return await bucket.call(signal, (s3, how) => s3.completeMultipartUpload(completion, how));
  } catch (error) {
    await Promise.allSettled(inFlight);
    // The parts would be kept, and paid for, unseen.
    await bucket.call(undefined, (s3) => s3.abortMultipartUpload({ ...named, UploadId })).catch(() => undefined);
    throw error;
  }
}

/** The object appears whole or not at all. */
export async function uploadContent(bucket: Bucket, content: Buffer | LazyBody, upload: Upload): Promise<Uploaded> {
  const size = isLazyBody(content) ? content.size : content.length;
  const partSize = Math.max(upload.partSize, Math.ceil((size ?? 0) / MOST_PARTS));
  const cutter = await cutterOf(content, partSize);
  try {
    // Pages that are never written to cost no memory, so a small file does not pay for a whole part.
    const Body = await cutter.next(() => Buffer.allocUnsafe(partSize));
    if (Body.length === partSize) return await uploadInParts(bucket, upload, Body, cutter);
    const request = { Bucket: bucket.name, Key: upload.key, Body, IfNoneMatch: upload.onlyIfNew ? "*" : undefined };
    return await bucket.call(upload.signal, (s3, how) => s3.putObject({ ...request, ...upload.attributes }, how));
  } finally {
    await cutter.close();
  }
}
