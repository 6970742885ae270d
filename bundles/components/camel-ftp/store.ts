import { dirname } from "node:path/posix";
import { Readable } from "node:stream";
import { isLazyBody, keepStream } from "caravanserai/camel-core";
import {
  codeOf,
  ifMissing,
  MAX_NOTE,
  type Content,
  type Entry,
  type FileInfo,
  type Store,
} from "caravanserai/camel-file";
import type { FileEntryWithStats, Stats } from "ssh2";
import type { Ask, Connection } from "./connection.ts";

/** Every server takes requests of this size. Many are in flight, or each would wait out a round trip. */
const BLOCK = 32_000;
const BLOCKS_IN_FLIGHT = 64;

const infoOf = (stats: Stats): FileInfo => ({ isFile: stats.isFile(), size: stats.size, modified: stats.mtime * 1000 });
const kindOf = (stats: Stats): Entry["kind"] => {
  if (stats.isFile()) return "file";
  if (stats.isDirectory()) return "folder";
  return stats.isSymbolicLink() ? "link" : "other";
};
const ifUnsupported = (error: unknown): undefined | Promise<never> =>
  codeOf(error) === "ENOTSUP" ? undefined : Promise.reject(error);

async function readBlock(ask: Ask, path: string, handle: Buffer, position: number, length: number): Promise<Buffer> {
  const block = Buffer.allocUnsafe(length);
  let filled = 0;
  for (let count = 1; count > 0 && filled < length; filled += count) {
    count = await ask<number>(path, (sftp, done) =>
      sftp.read(handle, block, filled, length - filled, position + filled, done),
    );
  }
  return block.subarray(0, filled);
}

async function* readBlocks(ask: Ask, path: string, handle: Buffer, size: number): AsyncIterable<Buffer> {
  const inFlight: Promise<Buffer>[] = [];
  for (let position = 0; position < size || inFlight.length > 0;) {
    for (; position < size && inFlight.length < BLOCKS_IN_FLIGHT; position += BLOCK) {
      const block = readBlock(ask, path, handle, position, Math.min(BLOCK, size - position));
      // The first failure is the one that is reported.
      block.catch(() => undefined);
      inFlight.push(block);
    }
    yield await inFlight.shift()!;
  }
}

async function writeBlocks(ask: Ask, path: string, handle: Buffer, content: Content, position: number): Promise<void> {
  const inFlight: Promise<void>[] = [];
  try {
    for await (const chunk of Buffer.isBuffer(content) ? [content] : (content.stream() as AsyncIterable<Buffer>)) {
      for (let start = 0; start < chunk.length; start += BLOCK) {
        const block = chunk.subarray(start, start + BLOCK);
        const at = position;
        const written = ask(path, (sftp, done) => sftp.write(handle, block, 0, block.length, at, done));
        written.catch(() => undefined);
        position += block.length;
        if (inFlight.push(written) >= BLOCKS_IN_FLIGHT) await inFlight.shift();
      }
    }
    await Promise.all(inFlight);
  } finally {
    await Promise.allSettled(inFlight);
  }
}

export function sftpStore(connection: Connection, label: string, download: boolean): Store {
  const ask: Ask = (subject, request) => connection.use((inSession) => inSession(subject, request));
  const sync = (inSession: Ask, path: string, handle: Buffer): Promise<void> =>
    inSession(path, (sftp, done) => sftp.ext_openssh_fsync(handle, done)).catch(ifUnsupported);

  /** SFTP has one status for every other failure, so a look tells whether the name was taken. */
  async function explainFailure(error: unknown, path: string): Promise<never> {
    throw codeOf(error) === "EFAILED" && (await store.stat(path))
      ? Object.assign(error as Error, { code: "EEXIST" })
      : error;
  }

  function withFile<T>(
    path: string,
    flags: "r" | "wx" | "a",
    use: (ask: Ask, handle: Buffer) => Promise<T>,
  ): Promise<T> {
    return connection.use(async (inSession) => {
      const opening = inSession<Buffer>(path, (sftp, done) => sftp.open(path, flags, done));
      const handle = await (flags === "wx" ? opening.catch((error: unknown) => explainFailure(error, path)) : opening);
      const close = (): Promise<void> => inSession(path, (sftp, done) => sftp.close(handle, done));
      const result = await use(inSession, handle).catch(async (error: unknown) => {
        await close().catch(() => undefined);
        throw error;
      });
      await close();
      return result;
    });
  }

  const store: Store = {
    prefix: label,
    async list(folder) {
      const entries = await ask<FileEntryWithStats[]>(folder, (sftp, done) => sftp.readdir(folder, done));
      // A server's word is no reason to leave the folder.
      const named = entries.filter(({ filename }) => !filename.includes("/") && !["", ".", ".."].includes(filename));
      return named.map(({ filename, attrs }) => ({ name: filename, kind: kindOf(attrs), info: infoOf(attrs) }));
    },
    stat: (path) => ask<Stats>(path, (sftp, done) => sftp.stat(path, done)).then(infoOf, ifMissing),
    realPath: (path) => ask<string>(path, (sftp, done) => sftp.realpath(path, done)),
    async makeFolder(path, mode) {
      if (path === "/" || (await store.stat(path))) return;
      await store.makeFolder(dirname(path), mode);
      await ask(path, (sftp, done) => sftp.mkdir(path, mode === undefined ? {} : { mode }, done)).catch(
        async (error: unknown) => {
          // Another may have made it meanwhile.
          if (!(await store.stat(path))) throw error;
        },
      );
    },
    create: (path, content, { flush, mode } = {}) =>
      withFile(path, "wx", async (inSession, handle) => {
        try {
          if (mode !== undefined) await inSession(path, (sftp, done) => sftp.fchmod(handle, mode, done));
          await writeBlocks(inSession, path, handle, content, 0);
          if (flush) await sync(inSession, path, handle);
        } catch (error) {
          await inSession(path, (sftp, done) => sftp.unlink(path, done)).catch(() => undefined);
          throw error;
        }
      }),
    append: (path, content, mode) =>
      withFile(path, "a", async (inSession, handle) => {
        const { size } = await inSession<Stats>(path, (sftp, done) => sftp.fstat(handle, done));
        if (size === 0 && mode !== undefined) await inSession(path, (sftp, done) => sftp.fchmod(handle, mode, done));
        try {
          await writeBlocks(inSession, path, handle, content, size);
        } catch (error) {
          await ask(path, (sftp, done) => sftp.setstat(path, { size }, done)).catch(() => undefined);
          throw error;
        }
      }),
    async flush(path) {
      // The protocol cannot flush a folder, and an upload-only account may not open what it wrote.
      if ((await store.stat(path).catch(() => undefined))?.isFile)
        await withFile(path, "a", (inSession, handle) => sync(inSession, path, handle));
    },
    async rename(from, to, replace) {
      const plain = (): Promise<void> =>
        ask(from, (sftp, done) => sftp.rename(from, to, done)).catch((error: unknown) => explainFailure(error, to));
      if (!replace) return plain();
      await ask(from, (sftp, done) => sftp.ext_openssh_rename(from, to, done)).catch(async (error: unknown) => {
        if (codeOf(error) !== "ENOTSUP") throw error;
        await plain().catch((refusal: unknown) =>
          codeOf(refusal) === "EEXIST" ? store.remove(to).then(plain) : Promise.reject(refusal),
        );
      });
    },
    remove: (path) => ask(path, (sftp, done) => sftp.unlink(path, done)).catch(ifMissing),
    setModified: (path, time) =>
      ask(path, (sftp, done) => sftp.utimes(path, Math.floor(time / 1000), Math.floor(time / 1000), done)),
    readNote: (path) =>
      withFile(path, "r", async (inSession, handle) =>
        (await readBlock(inSession, path, handle, 0, MAX_NOTE)).toString(),
      ),
    async body(path, { size }, charset, x) {
      if (!download) return null;
      const kept = await withFile(path, "r", (inSession, handle) =>
        keepStream(readBlocks(inSession, path, handle, size), x),
      );
      if (isLazyBody(kept)) return { ...kept, label: label + path, charset };
      return {
        lazy: true,
        label: label + path,
        size: kept.length,
        charset,
        bytes: () => kept,
        stream: () => Readable.from([kept], { objectMode: false }),
      };
    },
  };
  return store;
}
