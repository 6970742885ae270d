import { dirname } from "node:path/posix";
import { isOutage } from "caravanserai/camel-core";
import { messageOf } from "caravanserai/internal";
import {
  codeOf,
  ifMissing,
  MAX_NOTE,
  type Access,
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
const KIND_BITS = 0o170000;

/** Every attribute is optional in SFTP. */
function infoOf(stats: Stats): FileInfo {
  const { mode, size = 0, mtime = 0 } = stats as Partial<Stats>;
  const access = mode === undefined ? undefined : { mode: mode & 0o777, isInherited: true };
  return { isFile: hasKind(stats) ? stats.isFile() : true, size, modified: mtime * 1000, ...(access && { access }) };
}

function hasKind({ mode }: Stats): boolean {
  return (mode & KIND_BITS) !== 0;
}

function kindOf({ attrs, longname }: FileEntryWithStats): Entry["kind"] {
  // The long name is a line as `ls -l` prints it.
  if (!hasKind(attrs)) return longname.startsWith("d") ? "folder" : "file";
  if (attrs.isFile()) return "file";
  if (attrs.isDirectory()) return "folder";
  return attrs.isSymbolicLink() ? "link" : "other";
}

function entryOf(listed: FileEntryWithStats): Entry {
  const entry = { name: listed.filename, kind: kindOf(listed) };
  // A name that is not in UTF-8 cannot be sent back. The scan finds that out when it asks about the file.
  return entry.name.includes("\uFFFD") ? entry : { ...entry, info: infoOf(listed.attrs) };
}

const ifUnsupported = (error: unknown): undefined | Promise<never> =>
  codeOf(error) === "ENOTSUP" ? undefined : Promise.reject(error);

/** Many servers have no permissions to set. That fails a write only if the route itself asks for some. */
function unlessInherited({ isInherited }: Access): (error: unknown) => void {
  return (error) => {
    if (!isInherited || isOutage(error)) throw error;
  };
}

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

/** Reads until the server says that the file has ended. The listed size only says how much to ask for at first. */
async function* readBlocks(ask: Ask, path: string, handle: Buffer, listedSize: number): AsyncIterable<Buffer> {
  const inFlight: Promise<Buffer>[] = [];
  let asked = 0;
  try {
    for (let read = 0; ; read += BLOCK) {
      const expected = read <= listedSize ? listedSize : 2 * read;
      for (; asked <= expected && inFlight.length < BLOCKS_IN_FLIGHT; asked += BLOCK) {
        const block = readBlock(ask, path, handle, asked, BLOCK);
        // The first failure is the one that is reported.
        block.catch(() => undefined);
        inFlight.push(block);
      }
      const block = await inFlight.shift()!;
      yield block;
      if (block.length < BLOCK) return;
    }
  } finally {
    await Promise.allSettled(inFlight);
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
  } catch (error) {
    // SFTP 3 has no status for a full disk or quota. OpenSSH answers "failure", and little else fails a write to an
    // open file.
    if (codeOf(error) !== "EFAILED") throw error;
    throw Object.assign(new Error(`${messageOf(error)} while writing, as when the server's disk is full`), {
      code: "ENOSPC",
    });
  } finally {
    await Promise.allSettled(inFlight);
  }
}

export function sftpStore(connection: Connection, label: string): Store {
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
    flags: "r" | "w" | "wx" | "a",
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
      return named.map(entryOf);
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
    create: (path, content, { flush, access, overwrite } = {}) =>
      withFile(path, overwrite ? "w" : "wx", async (inSession, handle) => {
        try {
          if (access)
            await inSession(path, (sftp, done) => sftp.fchmod(handle, access.mode, done)).catch(
              unlessInherited(access),
            );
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
    removeFolder: (path) => ask(path, (sftp, done) => sftp.rmdir(path, done)),
    setModified: (path, time) =>
      ask(path, (sftp, done) => sftp.utimes(path, Math.floor(time / 1000), Math.floor(time / 1000), done)),
    readNote: (path) =>
      withFile(path, "r", async (inSession, handle) =>
        (await readBlock(inSession, path, handle, 0, MAX_NOTE)).toString(),
      ),
    download: (path, { size }, save) =>
      withFile(path, "r", (inSession, handle) => save(readBlocks(inSession, path, handle, size))),
  };
  return store;
}
