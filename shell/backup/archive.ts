import { randomUUID } from "node:crypto";
import { createWriteStream, existsSync, statSync } from "node:fs";
import { mkdir, readdir, rename, rm, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { create } from "tar";
import { isProblem, Problem, type Container } from "../../core/api/index.ts";
import { flushPath, messageOf } from "../../core/internal/index.ts";
import { copyHome } from "./copy.ts";

export interface BackupRequest {
  readonly file: string | undefined;
  readonly exclude: readonly string[];
  readonly signal: AbortSignal;
  readonly progress: (step: string) => void;
}

export interface BackupResult {
  readonly file: string;
  readonly bytes: number;
  readonly pausedMs: number;
  /** Stores and links' targets that the archive does not hold. */
  readonly outside: readonly string[];
}

const underWay = new WeakSet<Container>();

function targetOf(wanted: string): string {
  const name = `serai-${new Date().toISOString().replaceAll(/[-:]/g, "")}.tar.gz`;
  const file = statSync(wanted, { throwIfNoEntry: false })?.isDirectory() ? join(wanted, name) : wanted;
  if (existsSync(file)) throw new Error("it exists already.");
  if (file.endsWith("/") || !existsSync(dirname(file))) throw new Error("its folder does not exist.");
  return file;
}

/** The file appears only when it is whole and on disk. */
async function pack(folder: string, file: string, signal: AbortSignal): Promise<void> {
  const partial = join(dirname(file), `.${basename(file)}.${randomUUID()}.tmp`);
  try {
    // "./" keeps a name that starts with @ from being read as another archive.
    const entries = create(
      { cwd: folder, strict: true, portable: true },
      (await readdir(folder)).map((name) => `./${name}`),
    );
    await pipeline(entries, createGzip({ level: 1 }), createWriteStream(partial, { mode: 0o600 }), { signal });
    flushPath(partial);
    await rename(partial, file);
    flushPath(dirname(file));
  } finally {
    await rm(partial, { force: true });
  }
}

/** Only the copy holds up the routes; packing it does not. */
export async function backUp(
  container: Container,
  { file: wanted, exclude, signal, progress }: BackupRequest,
): Promise<BackupResult> {
  if (underWay.has(container)) throw new Problem("COMMAND_FAILED", { message: "Another backup is under way." });
  underWay.add(container);
  const backups = join(container.home.data, "backups");
  const copy = join(backups, ".copy");
  try {
    await rm(copy, { recursive: true, force: true });
    await mkdir(copy, { recursive: true, mode: 0o700 });
    const file = targetOf(wanted ?? backups);
    progress("Draining the routes and copying the home");
    const pausedAt = performance.now();
    const outside = await container.quiesce(() => copyHome(container, copy, exclude, signal));
    const pausedMs = Math.round(performance.now() - pausedAt);
    progress(`Writing ${file}`);
    await pack(copy, file, signal);
    return { file, bytes: (await stat(file)).size, pausedMs, outside };
  } catch (error) {
    if (isProblem(error) || signal.aborted) throw error;
    throw new Problem("FILE_UNUSABLE", {
      message: `No backup was written to ${wanted ?? backups}: ${messageOf(error)}`,
      cause: error,
    });
  } finally {
    await rm(copy, { recursive: true, force: true }).finally(() => underWay.delete(container));
  }
}
