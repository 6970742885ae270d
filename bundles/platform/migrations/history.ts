// Flyway's history table, and its lock. Flyway and we can take turns on one database, or run at the same time.
import { Problem } from "caravanserai";
import { quoteName, type Queryable } from "caravanserai/jdbc";
import type { Settings } from "./settings.ts";

/** "Flyway" in ASCII. */
const LOCK_BASE = 0x46_6c_79_77_61_79;
const LONGEST_DESCRIPTION = 200;
const COLUMNS = `installed_rank int not null, version varchar(50), description varchar(200) not null,
  type varchar(20) not null, script varchar(1000) not null, checksum integer, installed_by varchar(100) not null,
  installed_on timestamp not null default now(), execution_time integer not null, success boolean not null`;
/** Tables of extensions, and those that the container makes by itself, do not show that a schema has been set up. */
const FIRST_TABLE = String.raw`select c.relname as name from pg_class c join pg_namespace n on n.oid = c.relnamespace
  where n.nspname = ? and c.relkind in ('r', 'p', 'v', 'm') and c.relname !~ '^(serai_|camel_messageprocessed$)'
    and not exists (select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e')
  order by 1 limit 1`;

export interface Entry {
  readonly version: string | null;
  readonly description: string;
  readonly type: string;
  readonly script: string;
  readonly checksum: number | null;
  readonly success: boolean;
}

export interface StoredEntry extends Entry {
  readonly rank: number;
}

/** As the history holds it. */
export function storedDescription(description: string): string {
  return description.length > LONGEST_DESCRIPTION ? `${description.slice(0, LONGEST_DESCRIPTION - 3)}...` : description;
}

/** Java's `String.hashCode`. */
function hashCode(text: string): number {
  let hash = 0;
  for (let index = 0; index < text.length; index++) hash = (Math.imul(hash, 31) + text.charCodeAt(index)) | 0;
  return hash;
}

export class History {
  readonly schema: string;
  /** With its schema, and quoted. */
  readonly table: string;
  /** Of PostgreSQL's advisory lock. */
  readonly lockKey: number;
  readonly placeholders: ReadonlyMap<string, string>;
  readonly #name: string;

  constructor(name: string, { schema, user, database }: Record<"schema" | "user" | "database", string>) {
    this.#name = name;
    this.schema = schema;
    this.table = `${quoteName(schema)}.${quoteName(name)}`;
    this.lockKey = LOCK_BASE + hashCode(this.table);
    const values = { defaultschema: schema, user, database, table: name };
    this.placeholders = new Map(Object.entries(values).map(([key, value]) => [`flyway:${key}`, value]));
  }

  static async of(database: Queryable, settings: Settings): Promise<History> {
    const { rows } = await database.query(
      "select current_schema() as schema, current_user as user, current_database() as database",
    );
    const found = rows[0] as { schema: string | null; user: string; database: string };
    const schema = settings.defaultSchema ?? found.schema;
    if (schema !== null) return new History(settings.table, { ...found, schema });
    throw new Problem("MIGRATION_INVALID", {
      message: "No schema of the data source's search path exists.",
      hint: `Write "defaultSchema = NAME" in ${settings.file}, and it is made.`,
    });
  }

  /** Nothing while there is no such table. */
  async read(database: Queryable): Promise<StoredEntry[] | undefined> {
    const exists = "select from pg_tables where schemaname = ? and tablename = ?";
    if ((await database.query(exists, [this.schema, this.#name])).count === 0) return undefined;
    const columns = "installed_rank as rank, version, description, type, script, checksum, success";
    return (await database.query(`select ${columns} from ${this.table} order by 1`)).rows as unknown as StoredEntry[];
  }

  /** The name of a table that shows that the schema is in use. */
  async firstTable(database: Queryable): Promise<string | undefined> {
    return (await database.query(FIRST_TABLE, [this.schema])).rows[0]?.name as string | undefined;
  }

  async create(database: Queryable): Promise<void> {
    // "if not exists" would ask for the right to make one even where it does.
    const hasSchema = (await database.query("select from pg_namespace where nspname = ?", [this.schema])).count > 0;
    if (!hasSchema) await database.query(`create schema ${quoteName(this.schema)}`);
    const key = `constraint ${quoteName(`${this.#name}_pk`)} primary key (installed_rank)`;
    await database.query(`create table ${this.table} (${COLUMNS}, ${key})`);
    await database.query(`create index ${quoteName(`${this.#name}_s_idx`)} on ${this.table} (success)`);
  }

  /** Gives its rank. */
  async add(database: Queryable, entry: Entry, milliseconds: number): Promise<number> {
    const { version, description, type, script, checksum, success } = entry;
    const { rows } = await database.query(
      `insert into ${this.table}
        (installed_rank, version, description, type, script, checksum, installed_by, execution_time, success)
        values ((select coalesce(max(installed_rank), 0) + 1 from ${this.table}), ?, ?, ?, ?, ?, current_user, ?, ?)
        returning installed_rank`,
      [version, storedDescription(description), type, script, checksum, Math.round(milliseconds), success],
    );
    return rows[0]!.installed_rank as number;
  }

  async markSuccess(database: Queryable, rank: number, milliseconds: number): Promise<void> {
    const update = `update ${this.table} set success = true, execution_time = ? where installed_rank = ?`;
    await database.query(update, [Math.round(milliseconds), rank]);
  }
}
