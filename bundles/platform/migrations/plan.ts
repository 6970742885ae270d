// Compares a bundle's files with the history, and says which are still to be applied.
import { Problem } from "caravanserai";
import { checksumOf, filled, type Migration } from "./files.ts";
import { storedDescription, type History, type StoredEntry } from "./history.ts";
import type { Settings } from "./settings.ts";
import { compareVersions, newest } from "./versions.ts";

type Versioned = StoredEntry & { readonly version: string };

export interface Comparison {
  readonly migrations: readonly Migration[];
  readonly history: History;
  readonly settings: Settings;
}

/** A repeatable file counts as changed when a placeholder's value has. */
export function storedChecksum(migration: Migration, { settings, history }: Comparison): number {
  return checksumOf(
    migration.kind === "repeatable" ? filled(migration, settings, history.placeholders) : migration.text,
  );
}

function sameSubject(left: StoredEntry, right: StoredEntry): boolean {
  if (left.version !== null && right.version !== null) return compareVersions(left.version, right.version) === 0;
  return left.version === right.version && left.description === right.description;
}

/** Flyway's `repair` and `undo` add an entry that cancels earlier ones. */
function inForce(entries: readonly StoredEntry[]): StoredEntry[] {
  let kept: StoredEntry[] = [];
  for (const entry of entries) {
    const cancels = entry.type === "DELETE" || (entry.type.startsWith("UNDO") && entry.success);
    if (cancels) kept = kept.filter((earlier) => !sameSubject(earlier, entry));
    else if (entry.type !== "SCHEMA") kept.push(entry);
  }
  return kept;
}

function conflict(migration: Migration | undefined, message: string, hint: string): Problem {
  return new Problem("MIGRATION_CONFLICT", { at: migration && { file: migration.file }, message, hint });
}

function checkUnchanged(migration: Migration, entry: Versioned, { history, settings }: Comparison): void {
  const checksum = checksumOf(migration.text);
  if (entry.description !== storedDescription(migration.description))
    throw conflict(
      migration,
      `Version ${entry.version} was applied as ${entry.script}.`,
      `Give the file its old name, or a new version. If that one is another bundle's, give each its own "table" in ${settings.file}.`,
    );
  if (entry.checksum !== checksum)
    throw conflict(
      migration,
      `Version ${entry.version} has been changed since it was applied.`,
      `Restore it, and put the change in a new version. If its effect is the same, run: update ${history.table} set checksum = ${checksum} where installed_rank = ${entry.rank}`,
    );
}

function pendingVersions(applied: readonly Versioned[], comparison: Comparison): Migration[] {
  const { migrations, settings } = comparison;
  const firstFile = applied.length === 0 ? migrations.findLast(({ kind }) => kind === "baseline") : undefined;
  const baseline =
    firstFile?.version ?? newest(applied.filter(({ type }) => type.endsWith("BASELINE")).map(({ version }) => version));
  const counts = (version: string): boolean => baseline === undefined || compareVersions(version, baseline) > 0;
  const files = migrations.filter(({ kind, version }) => kind === "versioned" && counts(version));
  const current = newest(applied.map(({ version }) => version));
  const matched = new Set<Migration>();
  for (const entry of applied.filter(({ version }) => counts(version))) {
    const file = files.find(({ version }) => compareVersions(version, entry.version) === 0);
    if (file) {
      checkUnchanged(file, entry, comparison);
      matched.add(file);
    } else if (
      entry.type === "SQL" &&
      !settings.ignoresMissing &&
      files.some(({ version }) => compareVersions(version, entry.version) > 0)
    ) {
      const hint = `Restore it, or write "ignoreMigrationPatterns = *:missing" in ${settings.file}.`;
      throw conflict(undefined, `${entry.script} has been applied, and the bundle has no such file.`, hint);
    }
  }
  const pending = files.filter((file) => !matched.has(file));
  const late = pending.find(({ version }) => current !== undefined && compareVersions(version, current) < 0);
  if (late && !settings.outOfOrder)
    throw conflict(
      late,
      `Version ${late.version} has not been applied, and the database is at ${current} already.`,
      `Give it a higher version, or write "outOfOrder = true" in ${settings.file}.`,
    );
  return firstFile ? [firstFile, ...pending] : pending;
}

/** Throws where the two disagree. */
export function pendingMigrations(stored: readonly StoredEntry[], comparison: Comparison): Migration[] {
  const { migrations, history } = comparison;
  const entries = inForce(stored);
  const applied = entries.filter((entry): entry is Versioned => entry.version !== null);
  const current = newest(applied.map(({ version }) => version));
  const latestFile = newest(migrations.filter(({ kind }) => kind !== "repeatable").map(({ version }) => version));
  const isAhead = (version: string | null | undefined): boolean =>
    typeof version === "string" && latestFile !== undefined && compareVersions(version, latestFile) > 0;
  // The failure of a later revision's file must not keep this revision from running again.
  const isOurs = ({ version, description }: StoredEntry): boolean =>
    version === null ? migrations.some((file) => file.description === description) : !isAhead(version);
  const failed = entries.find((entry) => !entry.success && isOurs(entry));
  if (failed)
    throw conflict(
      migrations.find(({ script }) => script === failed.script),
      `${failed.script} ran outside a transaction and did not finish, so a part of it may be applied.`,
      `Undo that part, then run: delete from ${history.table} where installed_rank = ${failed.rank}`,
    );
  const versions = pendingVersions(applied, comparison);
  // An older revision, as after a rollback, would put its older views over those of the newer.
  if (isAhead(current) && applied.some(({ version, type }) => isAhead(version) && type === "SQL")) return versions;
  const isDue = (file: Migration): boolean => {
    const last = entries.findLast(
      ({ version, description }) => version === null && description === storedDescription(file.description),
    );
    return last?.checksum !== storedChecksum(file, comparison);
  };
  return [...versions, ...migrations.filter((file) => file.kind === "repeatable" && isDue(file))];
}
