import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { Problem, type ChangeRecord } from "../api/index.ts";
import { pathOfLocation } from "../bundles/locations.ts";
import { pidOf } from "../config/store.ts";
import type { BundleRecord, Wish } from "../home/state.ts";
import { configSubject, type Change, type NewRecord, type Undo } from "../lifecycle/change.ts";
import type { Changes } from "../lifecycle/changes.ts";
import type { Runtime } from "../lifecycle/runtime.ts";
import type { Releases } from "./releases.ts";

type RollbackRuntime = Pick<Runtime, "home" | "bundles" | "config" | "revisions">;

/** Of several entries for one thing, the first says what it was before the whole change. */
function firstOfEach<T>(entries: readonly T[], keyOf: (entry: T) => unknown): T[] {
  return [...new Map(entries.toReversed().map((entry) => [keyOf(entry), entry])).values()];
}

function undoBundles(
  { bundles, revisions }: RollbackRuntime,
  releases: Releases,
  undos: readonly Undo[],
): Required<Pick<Change, "add" | "put" | "remove" | "deleted">> {
  const add: NewRecord[] = [];
  const put: BundleRecord[] = [];
  const removed: BundleRecord[] = [];
  for (const { id, location, before } of firstOfEach(
    undos.flatMap((undo) => undo.bundles),
    (entry) => entry.id,
  )) {
    const now = (bundles.get(id) ?? bundles.at(location))?.record;
    if (before) revisions.requireIntact(before.revision, location);
    if (!before) {
      if (now) removed.push(now);
    } else if (!now) {
      // Its file has gone, so it stays like a bundle that was installed by hand.
      add.push({ ...before, held: undefined, origin: before.origin === "deploy" ? "manual" : before.origin });
    } else if (now.revision !== before.revision) {
      // A bundle from deploy/ stays tied to the file that is there now.
      const tie =
        now.origin === "deploy" || before.origin === "deploy" ? now : { ...before, id: now.id, dataName: now.dataName };
      const held = releases.holdsBackOthers(now.location) ? now.held : undefined;
      put.push({ ...tie, revision: before.revision, previous: now.revision, held });
    }
  }
  return { add, put, remove: removed.map(({ id }) => id), deleted: removed.map(({ location }) => location) };
}

/** Configuration lives only in its files, so those are written back. */
function undoConfigs({ home, config }: RollbackRuntime, undos: readonly Undo[]): Map<string, string | undefined> {
  const edits = undos.flatMap(({ configs }) => configs);
  const files = new Map<string, string | undefined>();
  for (const { file, before } of firstOfEach(edits, (edit) => edit.file)) {
    const path = resolve(home.root, file);
    const now = config.read(path)?.text;
    if (now === before) continue;
    if (now !== edits.findLast((edit) => edit.file === file)!.after) {
      throw new Problem("ROLLBACK_IMPOSSIBLE", {
        at: { file },
        message: "The file has been edited since that change, and a rollback would overwrite the edit.",
        hint: "Take the edit back first, or go back by hand with bundle:rollback and config:set.",
      });
    }
    files.set(path, before);
  }
  return files;
}

/** A descriptor whose file has gone stays like one that was added by hand. */
function undoWish({ home }: RollbackRuntime, { repositories, requests }: Wish): Wish {
  const isGone = (location: string): boolean => !existsSync(pathOfLocation(home, location) ?? "");
  const kept = repositories.map((repository) =>
    repository.origin === "deploy" && isGone(repository.location) ? { ...repository, origin: "user" } : repository,
  );
  return { repositories: kept, requests };
}

/** Undoes the last change, whole or not at all. Call it only in a turn of the queue. */
export async function rollBack(
  runtime: RollbackRuntime,
  changes: Changes,
  releases: Releases,
  author: string,
  id: number | undefined,
): Promise<ChangeRecord> {
  const last = releases.history.lastUndoable();
  if (!last) {
    throw new Problem("ROLLBACK_IMPOSSIBLE", {
      message: "There is no change to undo.",
      hint: "deploy:history lists the changes.",
    });
  }
  if (id !== undefined && id !== last.id) {
    throw new Problem("ROLLBACK_IMPOSSIBLE", {
      message: `The next change to be undone is ${last.id}, not ${id}. Nothing was changed.`,
      hint: "Changes are undone newest first. deploy:history lists them.",
    });
  }
  const undos = last.undo!;
  const wish = undos.find((undo) => undo.wish)?.wish;
  await changes.apply(() => {
    if (releases.history.lastUndoable()?.id !== last.id) {
      throw new Problem("ROLLBACK_IMPOSSIBLE", {
        message: "Another change was made while the rollback waited.",
        hint: "See deploy:history.",
      });
    }
    const bundles = undoBundles(runtime, releases, undos);
    const files = undoConfigs(runtime, undos);
    const deletedConfigs = [...files].flatMap(([path, text]) =>
      text === undefined ? [configSubject(pidOf(path))] : [],
    );
    return {
      ...bundles,
      files,
      deleted: [...bundles.deleted, ...deletedConfigs],
      record: wish && undoWish(runtime, wish),
    };
  });
  for (const { location } of undos.flatMap(({ bundles }) => bundles)) {
    if (!runtime.bundles.at(location)?.record.held) releases.forget(location);
  }
  return releases.history.recordRollback(last, author);
}
