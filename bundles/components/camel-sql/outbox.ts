// Messages that commit with a route's rows, and leave afterwards. What a crash leaves behind is found by a sweep.
import { createHash, randomUUID } from "node:crypto";
import { hostname } from "node:os";
import type { BundleContext } from "caravanserai";
import { clock, messageOf, Mutex } from "caravanserai/internal";
import { isOutage, OutboxRelay, type Outbox, type OutboxEntry } from "caravanserai/camel-core";
import type { DataSource } from "caravanserai/jdbc";
import type { Transaction } from "caravanserai/routes";
import { tableMaker } from "./tables.ts";
import { enlist } from "./transactions.ts";

const TABLE = "serai_outbox";
const FORMAT = 1;
const INSERT = `insert into ${TABLE} (id, format, owner, created_at, target, message) values (?, ?, ?, ?, ?, ?)`;
const SWEEP_EVERY_MS = 5000;
/** Another container's messages are taken over once they are this old. */
const ABANDONED_AFTER_MS = 60_000;
const ROWS_A_SWEEP = 200;
const DELETE_DELAY_MS = 20;

const PROCESS = randomUUID().slice(0, 18);
let serial = 0;
const idOf = (number: number): string => `${PROCESS}-${String(number).padStart(15, "0")}`;
/** Ids that this process is about to send or to delete. */
const underWay = new Set<string>();

export class DatabaseOutbox {
  readonly ready: () => Promise<void>;
  readonly #source: DataSource;
  readonly #ctx: BundleContext;
  readonly #owner: string;
  readonly #topic: string;
  #sent: string[] = [];
  #deleting: Promise<void> | undefined;
  readonly #sweeps = new Mutex();

  constructor(source: DataSource, ctx: BundleContext) {
    this.#source = source;
    this.#ctx = ctx;
    this.#owner = createHash("sha256").update(`${hostname()} ${ctx.home.root}`).digest("hex").slice(0, 32);
    this.#topic = `outbox in ${source.url}`;
    this.ready = tableMaker(
      source,
      TABLE,
      (family) => `id varchar(64) primary key, format smallint not null, owner varchar(64) not null,
      created_at bigint not null, target varchar(1000) not null, message ${family === "postgres" ? "bytea" : "longblob"} not null`,
    );
    const sweep = (): void => {
      if (!this.#sweeps.busy) this.#sweeps.run(() => this.#sweep()).catch((error: unknown) => this.#show(error));
    };
    const timer = clock.every(SWEEP_EVERY_MS, sweep);
    ctx.afterChange(() => ctx.scope.closed || sweep());
    ctx.onStop(() => {
      timer.cancel();
      return this.#deleting;
    });
  }

  /** The outbox of one transaction. */
  of(transaction: Transaction): Outbox {
    const database = enlist(transaction, this.#source);
    const entries = new Map<string, OutboxEntry>();
    const relay = {
      commit: () => this.#sendAll(entries),
      rollback: () => entries.forEach((_entry, id) => underWay.delete(id)),
    };
    transaction.add(relay, "send");
    return (entry) => {
      const id = idOf(++serial);
      database.atCommit(INSERT, [id, FORMAT, this.#owner, clock.now(), entry.target, entry.record]);
      underWay.add(id);
      entries.set(id, entry);
    };
  }

  /** The rows are committed, so a send that fails now is no failure of the exchange: the sweep tries it again. */
  async #sendAll(entries: Iterable<readonly [string, Pick<OutboxEntry, "send">]>): Promise<void> {
    await Promise.all(
      [...entries].map(async ([id, entry]) => {
        try {
          await entry.send();
          this.#sent.push(id);
          this.#deleting ??= this.#deleteSent();
        } catch (error) {
          underWay.delete(id);
          this.#show(error);
        }
      }),
    );
  }

  async #deleteSent(): Promise<void> {
    await clock.sleep(DELETE_DELAY_MS);
    try {
      while (this.#sent.length > 0) {
        const ids = this.#sent.slice(0, 1000);
        await this.#source.query(`delete from ${TABLE} where id in (${ids.map(() => "?").join()})`, ids);
        this.#sent = this.#sent.slice(ids.length);
        for (const id of ids) underWay.delete(id);
      }
    } catch (error) {
      // They stay under way, and the next sweep deletes them without sending them again.
      this.#show(error);
    }
    this.#deleting = undefined;
  }

  async #sweep(): Promise<void> {
    await this.ready();
    this.#ctx.setCondition(this.#topic, undefined);
    if (this.#sent.length > 0) this.#deleting ??= this.#deleteSent();
    await this.#deleting;
    const due = `select id, target, message from ${TABLE} where id > ? and format = ${FORMAT} and (owner = ? or created_at < ?) order by id limit ${ROWS_A_SWEEP}`;
    for (let last = ""; !this.#ctx.scope.closed;) {
      // What is sent and deleted while the query runs must not be taken for left over.
      const before = new Set(underWay);
      const newest = idOf(serial);
      const { rows } = await this.#source.query(due, [last, this.#owner, clock.now() - ABANDONED_AFTER_MS]);
      const isLeft = (id: string): boolean =>
        !before.has(id) && !underWay.has(id) && !(id.startsWith(PROCESS) && id > newest);
      const left = (rows as { id: string; target: string; message: Buffer }[]).filter(({ id }) => isLeft(id));
      for (const { id } of left) underWay.add(id);
      await this.#sendAll(left.map(({ id, target, message }) => [id, { send: () => this.#relay(target, message) }]));
      if (rows.length < ROWS_A_SWEEP) return;
      last = rows.at(-1)!.id as string;
    }
  }

  #relay(target: string, record: Buffer): Promise<void> {
    return (
      this.#ctx.services.get(OutboxRelay)?.send(target, record) ??
      Promise.reject(new Error(`No route is connected to ${target}.`))
    );
  }

  #show(error: unknown): void {
    if (!this.#ctx.scope.closed)
      this.#ctx.setCondition(
        this.#topic,
        `Its messages wait: ${messageOf(error)}`,
        isOutage(error) ? "outage" : "note",
      );
  }
}
