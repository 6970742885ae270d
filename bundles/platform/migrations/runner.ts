// Applies what is pending, one file at a time, each under the history's lock.
import { Problem, type BundleContext } from "caravanserai";
import { clock, isOutage, messageOf } from "caravanserai/internal";
import { quoteName, type DataSource, type Session, type SqlError } from "caravanserai/jdbc";
import { filled, runnable, type Migration } from "./files.ts";
import { History, type Entry } from "./history.ts";
import { pendingMigrations, storedChecksum, type Comparison } from "./plan.ts";
import type { Settings } from "./settings.ts";
import { statementsOf, type Statement } from "./statements.ts";

const LOCK_RETRY_MS = 100;
const BASELINE = "<< Flyway Baseline >>";
/** A file's settings end with it. Dates are read as text, so their style must stay. */
const RESET = "reset role; reset all; set local datestyle = iso";

function failure(error: unknown, { file, inTransaction }: Migration, statement: Statement): unknown {
  if (isOutage(error)) return error;
  const { position = 1 } = ((error as Partial<SqlError>).driverError ?? {}) as { position?: string };
  const linesBefore = statement.sql.slice(0, Number(position) - 1).split("\n").length - 1;
  return new Problem("MIGRATION_FAILED", {
    at: { file, line: statement.line + linesBefore },
    message: messageOf(error),
    hint: inTransaction
      ? "Correct the file, and deploy again. The files before it stay applied."
      : "It ran outside a transaction. Undo what it did, delete its entry in the history, and deploy it again, corrected.",
  });
}

class Runner {
  readonly #ctx: BundleContext;
  readonly #session: Session;
  readonly #comparison: Comparison;
  readonly #history: History;

  constructor(ctx: BundleContext, session: Session, comparison: Comparison) {
    this.#ctx = ctx;
    this.#session = session;
    this.#comparison = comparison;
    this.#history = comparison.history;
  }

  /** False once there is nothing left to do. The history is read anew each time, since others may have gone on. */
  async step(): Promise<boolean> {
    await this.#beginLocked();
    const entries = await this.#history.read(this.#session);
    const [next] = entries ? pendingMigrations(entries, this.#comparison) : [];
    if (!entries) await this.#createHistory();
    else if (next?.inTransaction) await this.#applyInTransaction(next);
    else if (next) await this.#applyOutsideTransaction(next);
    await this.#session.query("commit");
    if (next) this.#ctx.log.info("Applied %s to the schema %s", next.script, this.#history.schema);
    return !entries || next !== undefined;
  }

  /** It asks again and again, since a transaction that waited would deadlock with the holder's CREATE INDEX CONCURRENTLY. */
  async #beginLocked(): Promise<void> {
    const attempt = `begin isolation level read committed; select pg_try_advisory_xact_lock(${this.#history.lockKey}) as locked`;
    for (let tries = 0; !(await this.#session.query(attempt)).rows[0]!.locked; tries++) {
      await this.#session.query("rollback");
      if (tries === 0)
        this.#ctx.log.info("Waiting for another container, or Flyway, to finish with %s", this.#history.table);
      await clock.sleep(LOCK_RETRY_MS, this.#ctx.signal);
    }
  }

  async #createHistory(): Promise<void> {
    const { baselineOnMigrate, baselineVersion, file } = this.#comparison.settings;
    const history = this.#history;
    const table = await history.firstTable(this.#session);
    if (table !== undefined && !baselineOnMigrate)
      throw new Problem("MIGRATION_CONFLICT", {
        message: `The schema ${history.schema} has tables, such as ${table}, and no ${history.table} to say which files made them.`,
        hint: `In ${file}, write "baselineOnMigrate = true", and as "baselineVersion" the last version that it has, or 0 for none.`,
      });
    await history.create(this.#session);
    if (table === undefined) return;
    const entry = { type: "BASELINE", description: BASELINE, script: BASELINE, checksum: null, success: true };
    await history.add(this.#session, { ...entry, version: baselineVersion.replaceAll("_", ".") }, 0);
  }

  async #applyInTransaction(migration: Migration): Promise<void> {
    const milliseconds = await this.#run(migration, "local");
    const last = { line: 1, sql: "set constraints all immediate", words: "" };
    await this.#session.query(last.sql).catch((error: unknown) => Promise.reject(failure(error, migration, last)));
    await this.#session.query(RESET);
    await this.#history.add(this.#session, this.#entryOf(migration, true), milliseconds);
  }

  /** It stands as failed until it has finished, so that a crash in between is noticed too. */
  async #applyOutsideTransaction(migration: Migration): Promise<void> {
    const { lockKey } = this.#history;
    const rank = await this.#history.add(this.#session, this.#entryOf(migration, false), 0);
    await this.#session.query(`select pg_advisory_lock(${lockKey}); commit`);
    const milliseconds = await this.#run(migration, "session");
    await this.#session.query(`begin; ${RESET}`);
    await this.#history.markSuccess(this.#session, rank, milliseconds);
    await this.#session.query(`commit; select pg_advisory_unlock(${lockKey})`);
  }

  /** Gives the time that it took. */
  async #run(migration: Migration, span: "local" | "session"): Promise<number> {
    const { settings, history } = this.#comparison;
    const began = clock.monotonic();
    await this.#session.query(`set ${span} statement_timeout = 0`);
    if (settings.defaultSchema !== undefined) {
      const first = "select set_config('search_path', ? || ', ' || current_setting('search_path'), ?)";
      await this.#session.query(first, [quoteName(history.schema), span === "local"]);
    }
    const statements = statementsOf(filled(migration, settings, history.placeholders), migration.file);
    for (const statement of migration.inTransaction ? runnable(statements) : statements) {
      await this.#session
        .query(statement.sql)
        .catch((error: unknown) => Promise.reject(failure(error, migration, statement)));
    }
    return clock.monotonic() - began;
  }

  #entryOf(migration: Migration, success: boolean): Entry {
    const { kind, version, description, script } = migration;
    const checksum = storedChecksum(migration, this.#comparison);
    const type = kind === "baseline" ? "SQL_BASELINE" : "SQL";
    return { version: version || null, description, type, script, checksum, success };
  }
}

export async function migrate(
  ctx: BundleContext,
  source: DataSource,
  migrations: readonly Migration[],
  settings: Settings,
): Promise<void> {
  if ((await source.ready()).family !== "postgres")
    throw new Problem("SERVER_UNSUITABLE", {
      message: `Migrations are applied to PostgreSQL only, and ${source.url} is not one.`,
      hint: "Run Flyway itself, and take db/migration out of the bundle.",
    });
  const comparison = { migrations, settings, history: await History.of(source, settings) };
  const entries = await comparison.history.read(source);
  // Most starts have nothing to do, and take no lock. An entry without success may be another container's, under way.
  if (entries?.every(({ success }) => success) && pendingMigrations(entries, comparison).length === 0) return;
  const session = await source.session();
  // Closing it cancels the statement, rolls back and frees the lock.
  const close = (): void => session.close();
  ctx.scope.own("the migrations' connection", close);
  try {
    const runner = new Runner(ctx, session, comparison);
    while (await runner.step()) ctx.signal.throwIfAborted();
  } finally {
    close();
  }
}
