import type { Readable } from "node:stream";
import { isShortage, Outage, permanent } from "caravanserai/internal";

export interface FileInfo {
  readonly isFile: boolean;
  readonly size: number;
  /** Milliseconds since 1970. */
  readonly modified: number;
  /** When it was last written to or replaced, where the store knows: a copy cannot set this back. */
  readonly touched?: number;
  /** Stays with the file when it is renamed, where the store knows it. */
  readonly inode?: number;
  readonly access?: Access;
}

/** Who may read and write a file. */
export interface Access {
  readonly mode: number;
  /** It is that of a file that exists, and no wish of the route's. */
  readonly isInherited?: boolean;
  readonly owner?: { readonly uid: number; readonly gid: number };
}

export interface Creation {
  readonly flush?: boolean;
  readonly access?: Access | undefined;
  /** Writes over a file that exists. */
  readonly overwrite?: boolean;
}

export interface Entry {
  readonly name: string;
  readonly kind: "file" | "folder" | "link" | "other";
  /** Given where a listing brings it for nothing. */
  readonly info?: FileInfo;
}

export type Content =
  | Buffer
  | { readonly path?: string; readonly size?: number; stream(): Readable | AsyncIterable<Uint8Array> };

/**
 * What the file logic needs of a file system. Paths are absolute and use `/`. Errors carry Node's codes `ENOENT` and
 * `EEXIST`; a store that cannot be reached throws an `Outage`.
 */
export interface Store {
  /** Put before a path, it names the file to people and among all stores. */
  readonly prefix: string;
  list(folder: string): Promise<Entry[]>;
  /** Follows links. Undefined when nothing is there. */
  stat(path: string): Promise<FileInfo | undefined>;
  /** Without `mayBeFile` it is taken for a folder, on which a share may be mounted. */
  realPath(path: string, mayBeFile?: boolean): Promise<string>;
  /** Names the program that has it open for writing, for each of these files of `root` where the store can see one. */
  writersOf?(root: string, paths: readonly string[]): Promise<ReadonlyMap<string, string>>;
  /** With its parents. */
  makeFolder(path: string, mode?: number): Promise<void>;
  /** Fails if the file exists. One that cannot be filled is removed again. */
  create(path: string, content: Content, how?: Creation): Promise<void>;
  /** All of the content or none. */
  append(path: string, content: Content, mode?: number): Promise<void>;
  /** Makes a file's content, or a folder's entries, survive a power cut. */
  flush(path: string): Promise<void>;
  rename(from: string, to: string, replace: boolean): Promise<void>;
  /** Gives a file a further name, unless that is taken. A store that has this may still refuse it, as FAT does. */
  link?(from: string, to: string): Promise<void>;
  /** A file that is gone already is no error. */
  remove(path: string): Promise<void>;
  /** It must be empty. */
  removeFolder(path: string): Promise<void>;
  setModified(path: string, time: number): Promise<void>;
  /** The start of a small file of our own. */
  readNote(path: string): Promise<string>;
  /** A server's way to hand out a file, to its end. Without it a server's messages have no body. */
  download?(path: string, info: FileInfo, save: (content: AsyncIterable<Uint8Array>) => Promise<void>): Promise<void>;
}

/** The folder that an endpoint names. */
export interface Folder {
  readonly store: Store;
  /** Its absolute path, which a remote store must connect to learn. */
  root(): Promise<string>;
}

/** The most that `readNote` reads. */
export const MAX_NOTE = 64 * 1024;

export const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException | undefined)?.code;

/** Read-only, broken, or a network share that has gone. */
const DISK_FAULTS = new Set<string | undefined>(["EROFS", "EIO", "ESTALE"]);

/**
 * Says which class of failure an error in this folder is. A full disk has no probe, since a small file may fit where a
 * large one does not.
 */
export function classify(error: unknown, folder: string): unknown {
  if (codeOf(error) === "EFBIG") return permanent(error as Error);
  if (!isShortage(error) && !DISK_FAULTS.has(codeOf(error))) return error;
  return new Outage(`The disk of ${folder}`, error, undefined, { trouble: "cannot be used" });
}

/** For `catch`: something that is not there gives undefined. */
export function ifMissing(error: unknown): undefined {
  if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
  throw error;
}

/** Tells one content of a file from the next, and survives a rename. */
export const versionOf = ({ size, modified }: FileInfo): string => `${size}:${modified}`;
