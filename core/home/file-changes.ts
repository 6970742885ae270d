// Files that a change writes beside the state. An undo record makes them stand or fall with the state's next write.
import { existsSync, linkSync, readFileSync, realpathSync, renameSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Home } from "../api/index.ts";
import { writeFileAtomic } from "../internal/index.ts";
import { holdsSecret } from "../log/mask.ts";
import { portablePath } from "./layout.ts";

/** New content by absolute path; `undefined` deletes. */
export type FileChanges = ReadonlyMap<string, string | Uint8Array | undefined>;

interface UndoRecord {
  readonly generation: number;
  readonly files: readonly { readonly path: string; readonly existed: boolean }[];
}

const undoFile = (home: Home): string => join(home.data, "undo.json");
const backupOf = (path: string): string => join(dirname(path), `.${basename(path)}.before`);

/** The mode for a file's new content: that of the old file, but closed to others if the content holds a secret. */
export function modeFor(path: string, content: string | Uint8Array): number | undefined {
  const mode = statSync(path, { throwIfNoEntry: false })?.mode;
  return holdsSecret(path, content) ? 0o600 : mode;
}

export function beginFileChanges(home: Home, changes: FileChanges, generation: number): void {
  // An earlier change may have been unable to.
  finishFileChanges(home, generation);
  if (changes.size === 0) return;
  const targets = [...changes].map(([path, content]) => {
    const existed = existsSync(path);
    return { path: existed && content !== undefined ? realpathSync(path) : path, existed, content };
  });
  const record: UndoRecord = {
    generation,
    files: targets.map(({ path, existed }) => ({ path: portablePath(home, path), existed })),
  };
  writeFileAtomic(undoFile(home), JSON.stringify(record));
  for (const { path, existed, content } of targets) {
    if (existed) linkSync(path, backupOf(path));
    if (content === undefined) rmSync(path, { force: true });
    else writeFileAtomic(path, content, modeFor(path, content));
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
