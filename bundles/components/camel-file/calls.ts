// A small call to a disk of this machine takes less time than the trip through the thread pool and back. A network
// share may hang, so its calls always take that trip.
import fs from "node:fs";
import { statfs } from "node:fs/promises";
import { setImmediate } from "node:timers/promises";
import { promisify } from "node:util";
import { clock } from "caravanserai/internal";

/** How Linux names ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs. */
const OWN_DISKS = new Set([0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0x01021994, 0x794c7630]);
/** A share may be mounted over a folder at any time. */
const KNOWN_FOR_MS = 10_000;
/** After so long in one turn of the event loop, calls wait for the next, so that other work runs. */
const SLICE_MS = 2;

type Result<T> = T | Promise<T>;

export interface Calls {
  open(path: string, flags: string | number): Result<number>;
  close(descriptor: number): Result<void>;
  /** All of the bytes, at the descriptor's position. */
  write(descriptor: number, bytes: Uint8Array): Result<void>;
  readFile(path: string): Result<Buffer>;
  fstat(descriptor: number): Result<fs.Stats>;
  /** It may give undefined for what is missing, or throw. */
  stat(path: string): Result<fs.Stats | undefined>;
  realpath(path: string): Result<string>;
  copyFile(from: string, to: string, flags: number): Result<void>;
  link(from: string, to: string): Result<void>;
  rename(from: string, to: string): Result<void>;
  unlink(path: string): Result<void>;
  mkdir(path: string, how: fs.MakeDirectoryOptions): Result<unknown>;
}

export const pooled: Calls = {
  open: promisify(fs.open),
  close: promisify(fs.close),
  write: (descriptor, bytes) => promisify(fs.writeFile)(descriptor, bytes),
  readFile: promisify(fs.readFile),
  fstat: promisify(fs.fstat),
  stat: fs.promises.stat,
  realpath: fs.promises.realpath,
  copyFile: fs.promises.copyFile,
  link: fs.promises.link,
  rename: fs.promises.rename,
  unlink: fs.promises.unlink,
  mkdir: fs.promises.mkdir,
};

const direct: Calls = {
  open: fs.openSync,
  close: fs.closeSync,
  write: (descriptor, bytes) => fs.writeFileSync(descriptor, bytes),
  readFile: (path) => fs.readFileSync(path),
  fstat: fs.fstatSync,
  stat: (path) => fs.statSync(path, { throwIfNoEntry: false }),
  realpath: fs.realpathSync.native,
  copyFile: fs.copyFileSync,
  link: fs.linkSync,
  rename: fs.renameSync,
  unlink: fs.unlinkSync,
  mkdir: fs.mkdirSync,
};

let nextTurn: Promise<void> | undefined;

const inNextTurn = Object.fromEntries(
  Object.entries(direct).map(([name, call]: [string, (...words: unknown[]) => unknown]) => [
    name,
    async (...words: unknown[]) => {
      await nextTurn;
      return call(...words);
    },
  ]),
) as unknown as Calls;

let ownFolders = new Map<string, boolean>();
let knownUntil = 0;
let sliceEnd = 0;

/** False until the answer has come. */
function isOnOwnDisk(folder: string, now: number): boolean {
  if (now > knownUntil) {
    ownFolders = new Map();
    knownUntil = now + KNOWN_FOR_MS;
  }
  const known = ownFolders.get(folder);
  if (known !== undefined) return known;
  const answers = ownFolders.set(folder, false);
  statfs(folder).then(
    ({ type }) => answers.set(folder, OWN_DISKS.has(type)),
    () => answers.delete(folder),
  );
  return false;
}

function endSlice(): void {
  nextTurn = undefined;
}

/** The way to make small calls about the entries of this folder. Ask anew for each piece of work. */
export function callsIn(folder: string): Calls {
  const now = clock.monotonic();
  if (process.platform !== "linux" || !isOnOwnDisk(folder, now)) return pooled;
  if (nextTurn === undefined) {
    sliceEnd = now + SLICE_MS;
    nextTurn = setImmediate().then(endSlice);
  }
  return now < sliceEnd ? direct : inNextTurn;
}
