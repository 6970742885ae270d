import { randomUUID } from "node:crypto";
import {
  appendFile,
  closeSync,
  constants,
  fchmodSync,
  fstatSync,
  ftruncateSync,
  openSync,
  unlinkSync,
  writeFileSync,
  type Dirent,
} from "node:fs";
import {
  copyFile,
  link,
  mkdir,
  open,
  readdir,
  realpath,
  rename,
  stat,
  unlink,
  utimes,
  writeFile,
  type FileHandle,
} from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { promisify } from "node:util";
import type { Home } from "caravanserai";
import { writersOf } from "caravanserai/internal";
import { isTemporaryBody } from "caravanserai/values";
import {
  codeOf,
  ifMissing,
  MAX_NOTE,
  type Access,
  type Content,
  type Entry,
  type Folder,
  type Store,
} from "./store.ts";

const SMALL_WRITE = 64 * 1024;
const APPEND =
  constants.O_WRONLY | constants.O_APPEND | constants.O_CREAT | constants.O_NOFOLLOW | constants.O_NONBLOCK;
const OVERWRITE = constants.O_WRONLY | constants.O_TRUNC | constants.O_CREAT | constants.O_NOFOLLOW;
const NO_HARD_LINKS = new Set(["EPERM", "ENOTSUP", "EOPNOTSUPP", "ENOSYS"]);

const appendTo = promisify(appendFile);
const kindOf = (entry: Dirent): Entry["kind"] => {
  if (entry.isFile()) return "file";
  if (entry.isDirectory()) return "folder";
  return entry.isSymbolicLink() ? "link" : "other";
};

async function withFile<T>(path: string, flags: string | number, use: (file: FileHandle) => Promise<T>): Promise<T> {
  const file = await open(path, flags);
  try {
    return await use(file);
  } finally {
    await file.close();
  }
}

async function grant(file: FileHandle, { mode, owner }: Access): Promise<void> {
  await file.chmod(mode);
  if (!owner) return;
  // Only root may give a file away. Others can still keep its group, if they are in it.
  const uid = process.getuid?.() === 0 ? owner.uid : -1;
  await file.chown(uid, owner.gid).catch(() => undefined);
}

/**
 * A copy has its source's permissions from its first byte on. But a body's temporary file is private only for where it
 * lies, so its copy gets those of any new file, as a smaller body's would.
 */
async function copyToNew(from: string, to: string): Promise<void> {
  if (!isTemporaryBody(from)) return copyFile(from, to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
  await withFile(to, "wx", async (file) => {
    try {
      const { mode } = await file.stat();
      await copyFile(from, to, constants.COPYFILE_FICLONE);
      await file.chmod(mode);
    } catch (error) {
      await unlink(to).catch(() => undefined);
      throw error;
    }
  });
}

async function renameWithin(from: string, to: string, replace: boolean): Promise<void> {
  if (replace) return rename(from, to);
  try {
    // Unlike a rename, a link fails if the name is taken.
    await link(from, to);
  } catch (error) {
    if (!NO_HARD_LINKS.has(codeOf(error)!)) throw error;
    if (await local.stat(to)) throw Object.assign(new Error(`${to} exists`), { code: "EEXIST" });
    return rename(from, to);
  }
  await unlink(from);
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

/** A line is appended without the thread pool, whose four round trips would cost many times the write. */
async function append(path: string, content: Content, mode: number | undefined): Promise<void> {
  const descriptor = openSync(path, APPEND);
  try {
    const { size } = fstatSync(descriptor);
    if (size === 0 && mode !== undefined) fchmodSync(descriptor, mode);
    try {
      if (Buffer.isBuffer(content) && content.length <= SMALL_WRITE) writeFileSync(descriptor, content);
      else
        for await (const chunk of Buffer.isBuffer(content) ? [content] : content.stream())
          await appendTo(descriptor, chunk as Uint8Array);
    } catch (error) {
      if (size === 0) unlinkSync(path);
      else ftruncateSync(descriptor, size);
      throw error;
    }
  } finally {
    closeSync(descriptor);
  }
  await nextTurn();
}

/**
 * A drop folder may be written and not listed, so it cannot be opened to be flushed. Its file is there all the same.
 */
async function flush(path: string): Promise<void> {
  const sync = (file: FileHandle): Promise<void> => file.sync();
  try {
    await withFile(path, "r", sync);
  } catch (error) {
    if (codeOf(error) !== "EACCES") throw error;
    if ((await stat(path)).isFile()) await withFile(path, constants.O_WRONLY, sync);
  }
}

export const local: Store = {
  prefix: "",
  list: async (folder) =>
    (await readdir(folder, { withFileTypes: true })).map((entry) => ({ name: entry.name, kind: kindOf(entry) })),
  async stat(path) {
    const found = await stat(path).catch(ifMissing);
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
  realPath: (path) => realpath(path),
  async writersOf(root, paths) {
    const realRoot = await realpath(root);
    const byRealPath = new Map(paths.map((path) => [join(realRoot, relative(root, path)), path]));
    const writers = await writersOf(new Set(byRealPath.keys()));
    return new Map([...writers].map(([path, processId]) => [byRealPath.get(path)!, `process ${processId}`]));
  },
  async makeFolder(path, mode) {
    await mkdir(path, { recursive: true, mode });
  },
  async create(path, content, { flush: flushes, access, overwrite } = {}) {
    if (!Buffer.isBuffer(content) && content.path !== undefined && !access && !overwrite) {
      await copyToNew(content.path, path);
      if (flushes) await local.flush(path);
      return;
    }
    await withFile(path, overwrite ? OVERWRITE : "wx", async (file) => {
      try {
        if (access) await grant(file, access);
        await writeFile(file, Buffer.isBuffer(content) ? content : content.stream());
        if (flushes) await file.sync();
      } catch (error) {
        await unlink(path).catch(() => undefined);
        throw error;
      }
    });
  },
  append,
  flush,
  rename: (from, to, replace) =>
    renameWithin(from, to, replace).catch((error: unknown) =>
      codeOf(error) === "EXDEV" ? renameAcrossDisks(from, to, replace) : Promise.reject(error),
    ),
  remove: (path) => unlink(path).catch(ifMissing),
  setModified: (path, time) => utimes(path, time / 1000, time / 1000),
  readNote: (path) =>
    withFile(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK, async (file) => {
      const { buffer, bytesRead } = await file.read(Buffer.alloc(MAX_NOTE));
      return buffer.toString("utf8", 0, bytesRead);
    }),
};

export function localFolder(home: Home, path: string): Folder {
  const root = resolve(home.base, path);
  return { store: local, root: () => Promise.resolve(root) };
}
