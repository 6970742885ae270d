import { open, stat, type FileHandle } from "node:fs/promises";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { Problem } from "../../core/api/index.ts";
import { decodeDefinition, messageOf } from "../../core/internal/index.ts";

/** As an option's `complete`, it stands for the files below the caller's folder. */
export const FILES = (): string[] => [];

/** The files that commands are in the middle of reading. */
const beingRead = new Set<{ readonly dev: number; readonly ino: number }>();

export function resolvePath(cwd: string, path: string): string {
  return resolve(cwd, path.replace(/^~(?=\/|$)/, homedir()));
}

function unusable(verb: "read" | "write", path: string, error: unknown): Problem {
  return new Problem("FILE_UNUSABLE", { message: `Cannot ${verb} ${path}: ${messageOf(error)}`, cause: error });
}

/** Refuses a file that is still being read, which `grep x a > a` would otherwise cut short. */
export async function openForOutput(cwd: string, path: string, append: boolean): Promise<FileHandle> {
  try {
    const present = await stat(resolvePath(cwd, path)).catch(() => undefined);
    if ([...beingRead].some(({ dev, ino }) => dev === present?.dev && ino === present.ino))
      throw new Error("it is also being read.");
    return await open(resolvePath(cwd, path), append ? "a" : "w");
  } catch (error) {
    throw unusable("write", path, error);
  }
}

async function openForInput(cwd: string, path: string): Promise<FileHandle> {
  try {
    if ((await stat(resolvePath(cwd, path))).isDirectory()) throw new Error("it is a folder.");
    return await open(resolvePath(cwd, path));
  } catch (error) {
    throw unusable("read", path, error);
  }
}

export async function* fileLines(cwd: string, path: string): AsyncGenerator<string> {
  const file = await openForInput(cwd, path);
  const identity = await file.stat();
  beingRead.add(identity);
  try {
    yield* file.readLines();
  } finally {
    beingRead.delete(identity);
    await file.close();
  }
}

export async function readScript(cwd: string, path: string): Promise<string> {
  const file = await openForInput(cwd, path);
  return decodeDefinition(await file.readFile().finally(() => file.close()), path);
}
