import { open, type FileHandle } from "node:fs/promises";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { decodeText, messageOf, Problem } from "../../core/api/index.ts";

export function resolvePath(cwd: string, path: string): string {
  return resolve(cwd, path.replace(/^~(?=\/|$)/, homedir()));
}

export async function openFile(cwd: string, path: string, mode: "r" | "w" | "a"): Promise<FileHandle> {
  try {
    return await open(resolvePath(cwd, path), mode);
  } catch (error) {
    throw new Problem("FILE_UNUSABLE", { message: `Cannot ${mode === "r" ? "read" : "write"} ${path}: ${messageOf(error)}`, cause: error });
  }
}

export async function* fileLines(cwd: string, path: string): AsyncGenerator<string> {
  const file = await openFile(cwd, path, "r");
  try {
    yield* file.readLines();
  } finally {
    await file.close();
  }
}

export async function readScript(cwd: string, path: string): Promise<string> {
  const file = await openFile(cwd, path, "r");
  return decodeText(await file.readFile().finally(() => file.close()), path);
}
