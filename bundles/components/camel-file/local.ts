import { randomUUID } from "node:crypto";
import { constants, fchmod, fchown, ftruncateSync, unlinkSync, type Dirent, type Stats } from "node:fs";
import { copyFile, open, readdir, realpath, rmdir, stat, unlink, utimes } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import { promisify } from "node:util";
import type { Home } from "caravanserai";
import { flushDescriptor, writersOf } from "caravanserai/internal";
import { isTemporaryBody } from "caravanserai/values";
import { callsIn, pooled, type Calls } from "./calls.ts";
import {
  codeOf,
  ifMissing,
  MAX_NOTE,
  type Access,
  type Content,
  type Creation,
  type Entry,
  type Folder,
  type Store,
} from "./store.ts";

/** Writing or dropping more than this is not done on the main thread. */
const SMALL = 64 * 1024;
const APPEND =
  constants.O_WRONLY | constants.O_APPEND | constants.O_CREAT | constants.O_NOFOLLOW | constants.O_NONBLOCK;
const OVERWRITE = constants.O_WRONLY | constants.O_TRUNC | constants.O_CREAT | constants.O_NOFOLLOW;
const NO_HARD_LINKS = new Set(["EPERM", "ENOTSUP", "EOPNOTSUPP", "ENOSYS"]);

const setMode = promisify(fchmod);
const setOwner = promisify(fchown);
const kindOf = (entry: Dirent): Entry["kind"] => {
  if (entry.isFile()) return "file";
  if (entry.isDirectory()) return "folder";
  return entry.isSymbolicLink() ? "link" : "other";
};

const callsFor = (path: string): Calls => callsIn(dirname(path));

function callsToWrite(path: string, content: Content): Calls {
  const size = Buffer.isBuffer(content) ? content.length : (content.size ?? Infinity);
  return size <= SMALL ? callsFor(path) : pooled;
}

async function statOf(calls: Calls, path: string): Promise<Stats | undefined> {
  try {
    return await calls.stat(path);
  } catch (error) {
    return ifMissing(error);
  }
}

/** For a call that ends the file of that name. Freeing a large file's blocks takes long. */
async function callsToDrop(path: string): Promise<Calls> {
  const calls = callsFor(path);
  if (calls === pooled) return pooled;
  const found = await statOf(calls, path).catch(() => undefined);
  return found && found.size > SMALL ? pooled : calls;
}

async function withFile(
  path: string,
  flags: string | number,
  use: (descriptor: number) => Promise<void>,
  calls = callsFor(path),
): Promise<void> {
  const descriptor = await calls.open(path, flags);
  try {
    await use(descriptor);
  } finally {
    await calls.close(descriptor);
  }
}

async function fill(calls: Calls, descriptor: number, content: Content): Promise<void> {
  if (Buffer.isBuffer(content)) return calls.write(descriptor, content);
  for await (const chunk of content.stream()) await pooled.write(descriptor, chunk as Uint8Array);
}

async function grant(descriptor: number, { mode, owner }: Access): Promise<void> {
  await setMode(descriptor, mode);
  if (!owner) return;
  // Only root may give a file away. Others can still keep its group, if they are in it.
  const uid = process.getuid?.() === 0 ? owner.uid : -1;
  await setOwner(descriptor, uid, owner.gid).catch(() => undefined);
}

/**
 * A copy has its source's permissions from its first byte on. But a body's temporary file is private only for where it
 * lies, so its copy gets those of any new file, as a smaller body's would.
 */
async function copyToNew(calls: Calls, from: string, to: string): Promise<void> {
  if (!isTemporaryBody(from)) {
    const copying = callsFor(from) === pooled ? pooled : calls;
    return copying.copyFile(from, to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
  }
  await withFile(to, "wx", async (descriptor) => {
    try {
      const { mode } = await pooled.fstat(descriptor);
      await copyFile(from, to, constants.COPYFILE_FICLONE);
      await setMode(descriptor, mode);
    } catch (error) {
      await unlink(to).catch(() => undefined);
      throw error;
    }
  });
}

async function renameWithin(from: string, to: string, replace: boolean): Promise<void> {
  const calls = callsFor(from) === pooled ? pooled : await callsToDrop(to);
  if (replace) return calls.rename(from, to);
  try {
    // Unlike a rename, a link fails if the name is taken.
    await calls.link(from, to);
  } catch (error) {
    if (!NO_HARD_LINKS.has(codeOf(error)!)) throw error;
    if (await local.stat(to)) throw Object.assign(new Error(`${to} exists`), { code: "EEXIST" });
    return calls.rename(from, to);
  }
  await calls.unlink(from);
}

async function renameAcrossDisks(from: string, to: string, replace: boolean): Promise<void> {
  const temporary = join(dirname(to), `.${randomUUID()}.tmp`);
  try {
    await copyFile(from, temporary);
    await local.setModified(temporary, (await stat(from)).mtimeMs);
    await local.flush(temporary);
    await renameWithin(temporary, to, replace);
  } finally {
    await local.remove(temporary);
  }
  await local.flush(dirname(to));
  await unlink(from);
}

function append(path: string, content: Content, mode: number | undefined): Promise<void> {
  const calls = callsToWrite(path, content);
  const extend = async (descriptor: number): Promise<void> => {
    const { size } = await calls.fstat(descriptor);
    if (size === 0 && mode !== undefined) await setMode(descriptor, mode);
    try {
      await fill(calls, descriptor, content);
    } catch (error) {
      if (size === 0) unlinkSync(path);
      else ftruncateSync(descriptor, size);
      throw error;
    }
  };
  return withFile(path, APPEND, extend, calls);
}

/**
 * A drop folder may be written and not listed, so it cannot be opened to be flushed. Its file is there all the same.
 */
async function flush(path: string): Promise<void> {
  try {
    await withFile(path, constants.O_RDONLY | constants.O_NONBLOCK, flushDescriptor);
  } catch (error) {
    if (codeOf(error) !== "EACCES") throw error;
    if ((await stat(path)).isFile()) await withFile(path, constants.O_WRONLY, flushDescriptor);
  }
}

async function create(path: string, content: Content, how: Creation = {}): Promise<void> {
  const { access, overwrite } = how;
  const calls = overwrite ? pooled : callsToWrite(path, content);
  if (!Buffer.isBuffer(content) && content.path !== undefined && !access && !overwrite) {
    await copyToNew(calls, content.path, path);
    if (how.flush) await local.flush(path);
    return;
  }
  const write = async (descriptor: number): Promise<void> => {
    try {
      if (access) await grant(descriptor, access);
      await fill(calls, descriptor, content);
      if (how.flush) await flushDescriptor(descriptor);
    } catch (error) {
      await unlink(path).catch(() => undefined);
      throw error;
    }
  };
  await withFile(path, overwrite ? OVERWRITE : "wx", write, calls);
}

async function remove(path: string): Promise<void> {
  const calls = await callsToDrop(path);
  try {
    await calls.unlink(path);
  } catch (error) {
    ifMissing(error);
  }
}

export async function readWhole(path: string, size: number): Promise<Buffer> {
  return (size <= SMALL ? callsFor(path) : pooled).readFile(path);
}

async function readNote(path: string): Promise<string> {
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(MAX_NOTE));
    return buffer.toString("utf8", 0, bytesRead);
  } finally {
    await file.close();
  }
}

export const local: Store = {
  prefix: "",
  list: async (folder) =>
    (await readdir(folder, { withFileTypes: true })).map((entry) => ({ name: entry.name, kind: kindOf(entry) })),
  async stat(path) {
    const found = await statOf(callsFor(path), path);
    if (!found) return undefined;
    const { size, mtimeMs: modified, ctimeMs: touched, ino: inode, mode, uid, gid } = found;
    return {
      isFile: found.isFile(),
      size,
      modified,
      touched,
      inode,
      access: { mode: mode & 0o777, owner: { uid, gid } },
    };
  },
  realPath: async (path, mayBeFile) => (mayBeFile ? callsFor(path) : callsIn(path)).realpath(path),
  async writersOf(root, paths) {
    const realRoot = await realpath(root);
    const byRealPath = new Map(paths.map((path) => [join(realRoot, relative(root, path)), path]));
    const writers = await writersOf(new Set(byRealPath.keys()));
    return new Map([...writers].map(([path, processId]) => [byRealPath.get(path)!, `process ${processId}`]));
  },
  async makeFolder(path, mode) {
    await callsIn(path).mkdir(path, { recursive: true, mode });
  },
  create,
  append,
  flush,
  rename: (from, to, replace) =>
    renameWithin(from, to, replace).catch((error: unknown) =>
      codeOf(error) === "EXDEV" ? renameAcrossDisks(from, to, replace) : Promise.reject(error),
    ),
  link: async (from, to) => callsFor(to).link(from, to),
  remove,
  removeFolder: rmdir,
  setModified: (path, time) => utimes(path, time / 1000, time / 1000),
  readNote,
};

export function localFolder(home: Home, path: string): Folder {
  const root = resolve(home.base, path);
  return { store: local, root: () => Promise.resolve(root) };
}
