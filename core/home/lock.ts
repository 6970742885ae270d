// One container a home. The owner listens on a socket of its own in data/run and points the newest `lock.N` link at it.
// Creating a link is atomic, so of two contenders for `lock.N+1` one wins.
import { chmodSync, mkdirSync, mkdtempSync, readdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { join, resolve } from "node:path";

export interface HomeLock {
  accept(handler: (socket: Socket) => void): void;
  release(): void;
}

const MAX_FOLDER_BYTES = 60;
const runFolder = (home: string): string => resolve(home, "data", "run");
const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code;

/** A socket's path holds about 100 bytes, so a deep folder is reached through a short link. */
async function withShortPath<T>(folder: string, use: (shortPath: string) => Promise<T>): Promise<T> {
  if (Buffer.byteLength(folder) <= MAX_FOLDER_BYTES) return use(folder);
  const holder = mkdtempSync("/tmp/serai-");
  try {
    symlinkSync(folder, join(holder, "run"));
    return await use(join(holder, "run"));
  } finally {
    rmSync(holder, { recursive: true });
  }
}

function newestLock(folder: string): number {
  return Math.max(0, ...readdirSync(folder).map((name) => Number(/^lock\.(\d+)$/.exec(name)?.[1] ?? 0)));
}

function connectToLock(folder: string, number: number): Promise<Socket | undefined> {
  return withShortPath(
    folder,
    (shortPath) =>
      new Promise((resolveSocket, reject) => {
        const socket = connect(join(shortPath, `lock.${number}`), () => resolveSocket(socket));
        socket.once("error", (error) =>
          ["ECONNREFUSED", "ENOENT"].includes(codeOf(error) ?? "") ? resolveSocket(undefined) : reject(error),
        );
      }),
  );
}

/** A connection to the container that runs in this home, if one does. */
export async function connectToOwner(home: string): Promise<Socket | undefined> {
  try {
    return await connectToLock(runFolder(home), newestLock(runFolder(home)));
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

async function takeNextLock(folder: string, socketName: string): Promise<number | undefined> {
  for (;;) {
    const newest = newestLock(folder);
    const owner = await connectToLock(folder, newest);
    if (owner) {
      owner.destroy();
      return;
    }
    try {
      symlinkSync(socketName, join(folder, `lock.${newest + 1}`));
      // A contender that was slow enough may have taken a number that the owner has since cleared away.
      if (newestLock(folder) === newest + 1) return newest + 1;
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    }
  }
}

/** Returns nothing while another container runs in the home. */
export function claimHome(home: string): Promise<HomeLock | undefined> {
  return claimFolder(runFolder(home));
}

/**
 * A lock between processes that ends with its holder, kept in a folder of its own. Returns nothing while another has
 * it.
 */
export async function claimFolder(folder: string): Promise<HomeLock | undefined> {
  mkdirSync(folder, { recursive: true });
  chmodSync(folder, 0o700);
  const socketName = `${process.pid}-${Math.random().toString(36).slice(2, 10)}.sock`;
  const sockets = new Set<Socket>();
  let handler: ((socket: Socket) => void) | undefined;
  const server = createServer((socket) => {
    sockets.add(socket);
    socket.on("close", () => sockets.delete(socket)).on("error", () => socket.destroy());
    handler?.(socket);
  });
  await withShortPath(
    folder,
    (shortPath) =>
      new Promise<void>((listening, reject) =>
        server.once("error", reject).listen(join(shortPath, socketName), listening),
      ),
  );
  // An accept fails while descriptors are short, and the next one may not.
  server.on("error", () => undefined);
  const release = (): void => {
    server.close();
    rmSync(join(folder, socketName), { force: true });
    // Last, since a client takes the end of its connection to mean that the home is free.
    setImmediate(() => sockets.forEach((socket) => socket.end().unref()));
  };
  const mine = await takeNextLock(folder, socketName);
  if (mine === undefined) {
    release();
    return undefined;
  }
  for (const name of readdirSync(folder).filter(
    (entry) => entry.startsWith("lock.") && Number(entry.slice(5)) < mine,
  )) {
    rmSync(join(folder, readlinkSync(join(folder, name))), { force: true });
    rmSync(join(folder, name), { force: true });
  }
  return {
    release,
    accept(next) {
      handler = next;
      for (const early of sockets) next(early);
    },
  };
}
