import { closeSync, createReadStream, openSync, readSync } from "node:fs";
import { isProblem } from "caravanserai";
import { budget, openZip, type ZipArchive, type ZipEntry, type ZipRules } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { isLazyBody, keepStream, malformed, toBytes, type LazyBody } from "caravanserai/values";

const MAX_ENTRIES = 100_000;
const LIMIT_HINT = `"maxDecompressedSize" raises the size; the number of entries is fixed.`;

export type BodyRules = Pick<ZipRules, "file" | "maxSize"> & { readonly code: string };

/** An archive is read from its end, so a body that is a stream from elsewhere is fetched first. */
export async function seekable(x: Exchange): Promise<string | Buffer> {
  const { body } = x;
  const local = isLazyBody(body) && body.path === undefined ? await keepStream(body.stream(), x) : body;
  return isLazyBody(local) ? local.path! : toBytes(local);
}

export function openBody(source: string | Buffer, rules: BodyRules): Promise<ZipArchive> {
  return openZip(source, { ...rules, maxEntries: MAX_ENTRIES, limitHint: LIMIT_HINT });
}

/** Runs `use` on the open archive. What is wrong with the archive is the message's own fault. */
export async function withArchive<T>(
  source: string | Buffer,
  rules: BodyRules,
  use: (archive: ZipArchive) => Promise<T>,
): Promise<T> {
  let archive: ZipArchive | undefined;
  try {
    archive = await openBody(source, rules);
    return await use(archive);
  } catch (error) {
    throw isProblem(error) && error.code === rules.code ? malformed(error, "java.util.zip.ZipException") : error;
  } finally {
    archive?.close();
  }
}

function stretchOf(path: string, start: number, { name, size }: ZipEntry): LazyBody {
  function bytes(): Buffer {
    budget.checkWhole(size, `The entry ${name}`);
    const content = Buffer.allocUnsafe(size);
    const descriptor = openSync(path, "r");
    try {
      return content.subarray(0, readSync(descriptor, content, 0, size, start));
    } finally {
      closeSync(descriptor);
    }
  }
  const stream: LazyBody["stream"] = () =>
    createReadStream(path, { fd: openSync(path, "r"), start, end: start + size - 1, highWaterMark: 256 * 1024 });
  return { lazy: true, label: `entry ${name}`, size, bytes, stream };
}

/** Unpacks all entries, one behind the other, so that a damaged one is found before any is routed. */
export async function unpack(entries: readonly ZipEntry[], x: Exchange): Promise<(Buffer | LazyBody)[]> {
  async function* all(): AsyncIterable<Buffer> {
    for (const entry of entries) yield* entry.chunks();
  }
  const whole = await keepStream(all(), x);
  if (entries.length === 1) return [whole];
  let end = 0;
  return entries.map((entry) => {
    const start = end;
    end += entry.size;
    if (Buffer.isBuffer(whole)) return whole.subarray(start, end);
    return entry.size === 0 ? Buffer.alloc(0) : stretchOf(whole.path!, start, entry);
  });
}
