// Files that a change writes beside the state. An undo record makes them stand or fall with the state's next write.
import { existsSync, linkSync, readFileSync, realpathSync, renameSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Home } from "../api/index.ts";
import { isPlaceholder, isSecretKey, maskByPlace, writeFileAtomic } from "../internal/index.ts";
import { portablePath } from "./layout.ts";

/** New content by absolute path; `undefined` deletes. */
export type FileChanges = ReadonlyMap<string, string | Uint8Array | undefined>;

interface UndoRecord {
  readonly generation: number;
  readonly files: readonly { readonly path: string; readonly existed: boolean }[];
}

const undoFile = (home: Home): string => join(home.data, "undo.json");
const backupOf = (path: string): string => join(dirname(path), `.${basename(path)}.before`);

const OWNER_ONLY = 0o600;
/** Definitions are smaller. What is larger is an archive or data, which cannot be looked into. */
const LARGEST_SEARCHED = 4 << 20;

function holdsSecret(content: string | Uint8Array): boolean {
  if (content.length > LARGEST_SEARCHED) return false;
  // Every byte is a character in Latin-1, and the keys that give a secret away are ASCII.
  const written = typeof content === "string" ? content : Buffer.from(content).toString("latin1");
  // Without the zeros of UTF-16, and the escapes of a .cfg.
  const text = written.replaceAll("\0", "").replaceAll("\\", "");
  const settings = [...text.matchAll(/^[ \t]*([\w.-]+)[ \t]*[=:][ \t]*(\S.*)/gm)];
  const hasSecretKey = settings.some(([, key, value]) => isSecretKey(key!) && !isPlaceholder(value!.trim()));
  return hasSecretKey || text.includes("PRIVATE KEY-----") || maskByPlace(text) !== text;
}

/** The mode for a file's new content: that of the old file, but closed to others if the content holds a secret. */
export function modeFor(path: string, content: string | Uint8Array): number | undefined {
  return holdsSecret(content) ? OWNER_ONLY : statSync(path, { throwIfNoEntry: false })?.mode;
}

export function beginFileChanges(
  home: Home,
  changes: FileChanges,
  generation: number,
  privateFiles: readonly string[] = [],
): void {
  // An earlier change may have been unable to.
  finishFileChanges(home, generation);
  if (changes.size === 0) return;
  const targets = [...changes].map(([path, content]) => {
    const existed = existsSync(path);
    const mode = privateFiles.includes(path) ? OWNER_ONLY : undefined;
    return { path: existed && content !== undefined ? realpathSync(path) : path, existed, content, mode };
  });
  const record: UndoRecord = {
    generation,
    files: targets.map(({ path, existed }) => ({ path: portablePath(home, path), existed })),
  };
  writeFileAtomic(undoFile(home), JSON.stringify(record));
  for (const { path, existed, content, mode } of targets) {
    if (existed) linkSync(path, backupOf(path));
    if (content === undefined) rmSync(path, { force: true });
    else writeFileAtomic(path, content, mode ?? modeFor(path, content));
  }
}

/** Keeps the new files if the state has been written since they were begun, and otherwise puts the old ones back. */
export function finishFileChanges(home: Home, generation: number): void {
  if (!existsSync(undoFile(home))) return;
  const record = JSON.parse(readFileSync(undoFile(home), "utf8")) as UndoRecord;
  for (const file of record.files) {
    const path = resolve(home.root, file.path);
    if (record.generation === generation) {
      if (!file.existed) rmSync(path, { force: true });
      else if (existsSync(backupOf(path))) renameSync(backupOf(path), path);
    }
    rmSync(backupOf(path), { force: true });
  }
  rmSync(undoFile(home));
}
