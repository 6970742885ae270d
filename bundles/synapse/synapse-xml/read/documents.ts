import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { decodeDefinition } from "caravanserai/internal";

export function readDocument(path: string): string {
  return decodeDefinition(readFileSync(path), path);
}

/** The file of that key in the first folder that has it. No key leads out of a folder. */
export function readRegistry(folders: readonly string[], key: string): string | undefined {
  const path = join("/", key.replace(/^(conf|gov):/, "").replaceAll("\0", ""));
  const found = folders.map((folder) => join(folder, path)).find(isFile);
  return found && readDocument(found);
}

export function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}
