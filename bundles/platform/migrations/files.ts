// Reads the files of a migration folder. All that can be known without the database is checked here.
import { posix } from "node:path";
import { crc32 } from "node:zlib";
import { flag, isProblem, Problem, type BundleSource } from "caravanserai";
import { parseProperties, readOptions } from "caravanserai/internal";
import type { Settings } from "./settings.ts";
import { statementsOf, type Statement } from "./statements.ts";
import { compareVersions } from "./versions.ts";

const NAME = /^(?:(?<kind>[VBU])(?<version>\d+(?:[._]\d+)*)(?:__(?<words>.*))?|R__(?<repeatable>.+))\.sql$/;
const PLACEHOLDER = /\$\{([^{}\s]+)\}/g;
const NEEDS_NO_TRANSACTION =
  /^(?:(?:CREATE|DROP) (?:DATABASE|TABLESPACE|SUBSCRIPTION|(?:UNIQUE )?INDEX CONCURRENTLY)|ALTER SYSTEM|VACUUM|REINDEX .*\b(?:SCHEMA|DATABASE|SYSTEM|CONCURRENTLY)|REINDEX (?:SCHEMA|DATABASE|SYSTEM)|ALTER TABLE .* DETACH PARTITION .*CONCURRENTLY)\b/;
const BEGINS = /^(?:BEGIN|START TRANSACTION)(?: WORK| TRANSACTION)?$/;
const COMMITS = /^(?:COMMIT|END)(?: WORK| TRANSACTION)?$/;
const STEERS_TRANSACTION = /^(?:BEGIN|START TRANSACTION|COMMIT|END|ABORT|ROLLBACK(?!.* TO\b))\b/;
const SCRIPT_OPTIONS = { executeInTransaction: flag({ doc: "Whether the file is one transaction.", default: true }) };
/** What only the database can tell. */
const BUILT_IN_PLACEHOLDERS = ["flyway:defaultschema", "flyway:user", "flyway:database", "flyway:table"] as const;

export interface Migration {
  /** A baseline stands for all versions up to its own, in a database that has none. */
  readonly kind: "versioned" | "baseline" | "repeatable";
  /** Empty for a repeatable one. */
  readonly version: string;
  readonly description: string;
  /** Its path within the folder, for the history. */
  readonly script: string;
  /** Its name in messages. */
  readonly file: string;
  readonly text: string;
  readonly inTransaction: boolean;
}

/** Flyway's: a CRC-32 of the lines without their ends, as a signed integer. */
export function checksumOf(text: string): number {
  return crc32(text.replaceAll(/[\r\n]/g, "")) | 0;
}

export function filled(
  { text, file }: Pick<Migration, "text" | "file">,
  settings: Settings,
  builtIn: ReadonlyMap<string, string>,
): string {
  if (!settings.placeholderReplacement) return text;
  return text.replaceAll(PLACEHOLDER, (written, name: string, at: number) => {
    const value = settings.placeholders.get(name.toLowerCase()) ?? builtIn.get(name.toLowerCase());
    if (value !== undefined) return value;
    throw new Problem("MIGRATION_INVALID", {
      at: { file, line: text.slice(0, at).split("\n").length },
      message: `The placeholder ${written} has no value.`,
      hint: `Write "placeholders.${name} = …" in ${settings.file}, or "placeholderReplacement = false" if it is plain text.`,
    });
  });
}

/** A BEGIN and COMMIT around the whole file are left out, since it is one transaction anyway, with its entry in the history. */
export function runnable(statements: readonly Statement[]): readonly Statement[] {
  const wrapped = BEGINS.test(statements[0]?.words ?? "") && COMMITS.test(statements.at(-1)!.words);
  return wrapped ? statements.slice(1, -1) : statements;
}

function runsInTransaction(files: BundleSource, path: string, statements: readonly Statement[]): boolean {
  const file = files.display(path);
  if (files.files.includes(`${path}.conf`)) {
    const at = { file: files.display(`${path}.conf`) };
    const written = [...parseProperties(files.text(`${path}.conf`), at.file)].map(
      ([name, { value }]) => [name, value] as const,
    );
    if (!readOptions(SCRIPT_OPTIONS, written, { subject: at.file, at }).executeInTransaction) return false;
  }
  const alone = statements.filter(({ words }) => NEEDS_NO_TRANSACTION.test(words));
  const others = runnable(statements).filter(
    ({ words }) => !NEEDS_NO_TRANSACTION.test(words) && !words.startsWith("SET "),
  );
  if (alone.length > 0 && others.length === 0) return false;
  const obstacle = alone[0] ?? others.find(({ words }) => STEERS_TRANSACTION.test(words));
  if (!obstacle) return true;
  throw new Problem("MIGRATION_INVALID", {
    at: { file, line: obstacle.line },
    message: "This statement cannot be part of a transaction, so a failure would leave the file half applied.",
    hint: `Split the file, or write "executeInTransaction = false" in ${posix.basename(path)}.conf.`,
  });
}

function readMigration(files: BundleSource, path: string, folder: string, settings: Settings): Migration | undefined {
  const file = files.display(path);
  const name = NAME.exec(posix.basename(path))?.groups;
  if (!name)
    throw new Problem("MIGRATION_INVALID", {
      at: { file },
      message: "This is not the name of a migration.",
      hint: "Write V2__add_orders.sql or R__views.sql, with a capital letter, two underscores and a small .sql. Callbacks are not run.",
    });
  // Flyway, too, runs an undo only when it is asked to.
  if (name.kind === "U") return undefined;
  const text = files.text(path);
  const standIns = new Map(BUILT_IN_PLACEHOLDERS.map((placeholder) => [placeholder, "name"]));
  const statements = statementsOf(filled({ text, file }, settings, standIns), file);
  const versionedKind = name.kind === "B" ? "baseline" : "versioned";
  return {
    kind: name.repeatable === undefined ? versionedKind : "repeatable",
    version: name.version?.replaceAll("_", ".") ?? "",
    description: (name.repeatable ?? name.words ?? "").replaceAll("_", " "),
    script: path.slice(folder.length),
    file,
    text,
    inTransaction: runsInTransaction(files, path, statements),
  };
}

/** Versions in their order, then the repeatable ones by description. */
function compare(left: Migration, right: Migration): number {
  const repeatables = Number(left.kind === "repeatable") - Number(right.kind === "repeatable");
  if (repeatables !== 0) return repeatables;
  if (left.kind === "repeatable")
    return Number(left.description > right.description) - Number(left.description < right.description);
  return compareVersions(left.version, right.version) || left.kind.localeCompare(right.kind);
}

export function readMigrations(
  files: BundleSource,
  folder: string,
  settings: Settings,
  report: (problem: Problem) => void,
): Migration[] {
  const migrations: Migration[] = [];
  for (const path of files.files.filter((one) => one.startsWith(folder) && /\.sql$/i.test(one))) {
    try {
      const migration = readMigration(files, path, folder, settings);
      if (migration) migrations.push(migration);
    } catch (error) {
      if (!isProblem(error)) throw error;
      report(error);
    }
  }
  migrations.sort(compare);
  for (const [index, migration] of migrations.entries()) {
    const before = migrations[index - 1];
    if (!before || compare(before, migration) !== 0) continue;
    const what = migration.kind === "repeatable" ? "description" : "version";
    report(
      new Problem("MIGRATION_INVALID", {
        at: { file: migration.file },
        message: `${before.script} has the same ${what}.`,
      }),
    );
  }
  return migrations;
}
