// Messages that commit with a route's rows, and leave afterwards. What a crash leaves behind is found by a sweep.
import { createHash } from "node:crypto";
import { hostname } from "node:os";
import type { BundleContext } from "caravanserai";
import { DEFAULT_RETRY, fateOf, outcomeOf } from "caravanserai/delivery";
import { clock, finishesWithin, messageOf, Mutex, Outage } from "caravanserai/internal";
import { isOutage, OutboxRelay, type Outbox, type OutboxEntry } from "caravanserai/camel-core";
import type { DatabaseTransaction, DataSource } from "caravanserai/jdbc";
import type { Transaction } from "caravanserai/routes";
import { NAME_LENGTH, Writer, writerOf } from "./outbox-writers.ts";
import { parkEntry } from "./parked-entries.ts";
import { firstRows, tableMaker } from "./tables.ts";

const TABLE = "serai_outbox";
const FORMAT = 1;
const INSERT = `insert into ${TABLE} (id, format, owner, created_at, target, message) values (?, ?, ?, ?, ?, ?)`;
const IS_DUE = `format = ${FORMAT} and (owner = ? or created_at < ?)`;
const SWEEP_EVERY_MS = 5000;
/** Another container's messages are taken over once they are this old. */
const ABANDONED_AFTER_MS = 60_000;
const ROWS_A_SWEEP = 200;
const DELETE_DELAY_MS = 20;
const STOP_GRACE_MS = 1000;
const MOST_UNCONFIRMED = 1000;
const NO_CONNECTION = "no route is connected to it";

/** Ids that this process is about to send or to delete. */
const underWay = new Set<string>();

function columnsFor(family: string): string {
  const bytes = { postgres: "bytea", oracle: "blob" }[family] ?? "longblob";
  return `id varchar(64) primary key, format smallint not null, owner varchar(64) not null,
    created_at ${family === "oracle" ? "number(19)" : "bigint"} not null, target varchar(1000) not null, message ${bytes} not null`;
}

export class DatabaseOutbox {
  readonly ready: () => Promise<void>;
  readonly #source: DataSource;
  readonly #ctx: BundleContext;
  readonly #owner: string;
  readonly #topic: string;
  readonly #writer: Writer;
  /** The failed tries of entries whose broker is well. */
  readonly #tries = new Map<string, number>();
  readonly #sending = new Set<Promise<void>>();
  #sent: string[] = [];
  #deleting: Promise<void> | undefined;
  readonly #sweeps = new Mutex();

  constructor(source: DataSource, ctx: BundleContext) {
    this.#source = source;
    this.#ctx = ctx;
    this.#owner = createHash("sha256").update(`${hostname()} ${ctx.home.root}`).digest("hex").slice(0, 32);
    this.#topic = `outbox in ${source.url}`;
    this.#writer = new Writer(ctx);
    this.ready = tableMaker(source, TABLE, columnsFor);
    const sweep = (): void => {
      if (!this.#sweeps.busy) this.#sweeps.run(() => this.#sweep()).catch((error: unknown) => this.#show(error));
    };
    const timer = clock.every(SWEEP_EVERY_MS, sweep);
    ctx.afterChange(() => ctx.scope.closed || sweep());
    ctx.onStop(async () => {
      timer.cancel();
      // A full queue may keep a send waiting. It stays in the table for the next start.
      await finishesWithin(STOP_GRACE_MS, Promise.all(this.#sending));
      await this.#deleting;
      this.#writer.end();
    });
  }

  /** The outbox of one transaction. */
  of(transaction: Transaction, database: DatabaseTransaction): Outbox {
    const entries = new Map<string, OutboxEntry>();
    const relay = {
      commit: () => this.#relay(entries),
      rollback: () => entries.forEach((_entry, id) => underWay.delete(id)),
    };
    transaction.add(relay, "send");
    return (entry) => {
      const id = this.#writer.nextId();
      database.atCommit(INSERT, [id, FORMAT, this.#owner, clock.now(), entry.target, entry.record]);
      underWay.add(id);
      entries.set(id, entry);
    };
  }

  /** The table has them safe, so the exchange need not wait for the embedded broker's flush. */
  #relay(entries: ReadonlyMap<string, OutboxEntry>): Promise<unknown> | undefined {
    const waits: Promise<void>[] = [];
    for (const [id, entry] of entries) {
      const sending = this.#send(id, entry);
      if (!entry.embedded || this.#sending.size > MOST_UNCONFIRMED) waits.push(sending);
    }
    return waits.length > 0 ? Promise.all(waits) : undefined;
  }

  /** The rows are committed, so a send that fails now is no failure of the exchange: the sweep tries it again. */
  #send(id: string, entry: OutboxEntry): Promise<void> {
    const sending = this.#trySending(id, entry).then(() => {
      this.#sending.delete(sending);
    });
    this.#sending.add(sending);
    return sending;
  }

  async #trySending(id: string, entry: OutboxEntry): Promise<void> {
    try {
      await entry.send().catch((error: unknown) => this.#parkOrThrow(id, entry, error));
      this.#tries.delete(id);
      this.#sent.push(id);
      this.#deleting ??= this.#deleteSent();
    } catch (error) {
      underWay.delete(id);
      this.#show(error);
    }
  }

  async #parkOrThrow(id: string, { target, record }: OutboxEntry, error: unknown): Promise<void> {
    const tries = (this.#tries.get(id) ?? 0) + 1;
    const fate = this.#ctx.scope.closed ? "giveBack" : fateOf(outcomeOf(error), tries, DEFAULT_RETRY);
    if (fate === "retry") this.#tries.set(id, tries);
    if (fate !== "park") throw error;
    const cause = this.#ctx.container.log.mask(messageOf(error));
    await parkEntry(this.#ctx, id, { origin: this.#topic, target, record, cause, tries, parkedAt: clock.now() });
    this.#ctx.log.error('A message of the %s is parked until "parked:replay outbox:%s": %s', this.#topic, id, cause);
  }

  async #deleteSent(): Promise<void> {
    await clock.sleep(DELETE_DELAY_MS);
    try {
      while (this.#sent.length > 0) {
        const ids = this.#sent.slice(0, 1000);
        await this.#delete(ids);
        this.#sent = this.#sent.slice(ids.length);
        for (const id of ids) underWay.delete(id);
      }
    } catch (error) {
      // They stay under way, and the next sweep deletes them without sending them again.
      this.#show(error);
    }
    this.#deleting = undefined;
  }

  async #delete(ids: readonly string[]): Promise<unknown> {
    const { family } = await this.#source.ready();
    if (family === "postgres") return this.#source.query(`delete from ${TABLE} where id = any(?)`, [ids]);
    return this.#source.query(`delete from ${TABLE} where id in (${ids.map(() => "?").join()})`, ids);
  }

  async #sweep(): Promise<void> {
    await this.ready();
    this.#ctx.setCondition(this.#topic, undefined);
    if (this.#sent.length > 0) this.#deleting ??= this.#deleteSent();
    await this.#deleting;
    const { family } = await this.#source.ready();
    const due = [this.#owner, clock.now() - ABANDONED_AFTER_MS];
    const writer = `substr(id, 1, ${NAME_LENGTH}) as ${family === "oracle" ? '"name"' : "name"}`;
    const { rows } = await this.#source.query(`select distinct ${writer} from ${TABLE} where ${IS_DUE}`, due);
    const names = (rows as { name: string }[]).map(({ name }) => name);
    await this.#writer.withRowsOf(names, async (writers) => {
      await this.#sendLeftOver(writers, due);
      // Another process must not find the rows that have just been sent.
      await this.#deleting;
    });
  }

  async #sendLeftOver(writers: ReadonlySet<string>, due: readonly unknown[]): Promise<void> {
    const { family } = await this.#source.ready();
    // Oracle gives names in capitals, and takes empty text for null.
    const columns = family === "oracle" ? 'id "id", target "target", message "message"' : "id, target, message";
    const page = `select ${columns} from ${TABLE} where id > ? and ${IS_DUE} order by id ${firstRows(family, ROWS_A_SWEEP)}`;
    for (let last = family === "oracle" ? " " : ""; !this.#ctx.scope.closed;) {
      // What is sent and deleted while the query runs must not be taken for left over.
      const before = new Set(underWay);
      const { name, newestId } = this.#writer;
      const { rows } = await this.#source.query(page, [last, ...due]);
      const isNew = (id: string): boolean => writerOf(id) === name && id > newestId;
      const isLeft = (id: string): boolean =>
        writers.has(writerOf(id)) && !before.has(id) && !underWay.has(id) && !isNew(id);
      const left = (rows as { id: string; target: string; message: Buffer }[]).filter(({ id }) => isLeft(id));
      for (const { id } of left) underWay.add(id);
      await Promise.all(left.map(({ id, target, message }) => this.#send(id, this.#storedEntry(target, message))));
      if (rows.length < ROWS_A_SWEEP) return;
      last = rows.at(-1)!.id as string;
    }
  }

  #storedEntry(target: string, record: Buffer): OutboxEntry {
    const send = async (): Promise<void> => {
      const sending = this.#ctx.services.get(OutboxRelay)?.send(target, record);
      if (!sending) throw new Outage(target, new Error(NO_CONNECTION));
      await sending;
    };
    return { target, record, send };
  }

  #show(error: unknown): void {
    if (!this.#ctx.scope.closed)
      this.#ctx.setCondition(
        this.#topic,
        `Its messages wait: ${messageOf(error)}`,
        isOutage(error) && messageOf(error.cause) !== NO_CONNECTION ? "outage" : "note",
      );
  }
}
