import { onceItWorks, tableMaker } from "caravanserai/camel-sql";
import type { SharedInput } from "caravanserai/camel-core";
import type { DataSource, Queryable } from "caravanserai/jdbc";

const FORMAT = 1;
/** Its key is also the index by which a reader finds what nobody has taken, which has the reader 0. */
const COLUMNS = `id bigserial unique, step text not null, reader bigint not null default 0, format int not null,
  correlation bytea not null, message bytea not null, created timestamptz not null default now(), primary key (step, reader, id)`;
const INSERT = `insert into serai_aggregate_inputs (step, format, correlation, message) values (?, ${FORMAT}, ?, ?)`;

/** One `aggregate` step's messages in the table `serai_aggregate_inputs`. */
export class InputTable {
  readonly ready: () => Promise<void>;
  readonly #source: DataSource;
  readonly #step: string;

  constructor(source: DataSource, step: string, formerName: string | undefined) {
    this.#source = source;
    this.#step = step;
    const makeTable = tableMaker(source, "serai_aggregate_inputs", () => COLUMNS);
    this.ready = onceItWorks(async () => {
      await makeTable();
      if (formerName !== undefined)
        await source.query("update serai_aggregate_inputs set step = ? where step = ?", [step, formerName]);
    });
  }

  /** All or none. Keys are bytes, since PostgreSQL's text cannot hold every character. */
  async insert(inputs: readonly SharedInput[], database: Queryable = this.#source): Promise<void> {
    await this.ready();
    await database.batch(
      INSERT,
      inputs.map(({ key, message }) => [this.#step, Buffer.from(key), message]),
    );
  }

  /** Frees what other readers have taken. */
  async reclaim(reader: number): Promise<void> {
    await this.ready();
    const others = "(reader > 0 and reader < ? or reader > ?)";
    await this.#source.query(`update serai_aggregate_inputs set reader = 0 where step = ? and ${others}`, [
      this.#step,
      reader,
      reader,
    ]);
  }

  /** The oldest first. Marking them finds also those whose transaction commits late, as a highest id read would not. */
  async take(reader: number, limit: number): Promise<(SharedInput & { id: string })[]> {
    const oldest = `select id from serai_aggregate_inputs where step = ? and reader = 0 and format = ${FORMAT} order by id limit ${limit}`;
    const { rows } = await this.#source.query(
      `with taken as (update serai_aggregate_inputs set reader = ? where id = any(array(${oldest})) returning id, correlation, message)
      select id, correlation, message from taken order by id`,
      [reader, this.#step],
    );
    return rows.map(({ id, correlation, message }) => ({
      id: String(id),
      key: String(correlation),
      message: message as Buffer,
    }));
  }

  async remove(ids: readonly string[]): Promise<void> {
    await this.#source.query("delete from serai_aggregate_inputs where id = any(?::bigint[])", [ids]);
  }
}
