// A publication holds a table, not its name. One that is dropped and made again, or swapped for a copy, falls out of
// it, and the stream would say nothing of that.
import type { Logger } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import type { DataSource } from "caravanserai/jdbc";
import { parsePosition } from "./pgoutput.ts";
import type { CaptureSettings } from "./slots.ts";

const FIND_UNPUBLISHED = `select name, pg_current_wal_flush_lsn()::text as position
  from json_array_elements_text(?::text::json) as name
  where to_regclass(name) is not null and to_regclass(name) not in (
    select prrelid from pg_publication_rel join pg_publication p on p.oid = prpubid where pubname = ?)`;

export class Replacements {
  readonly #source: DataSource;
  readonly #settings: CaptureSettings;
  readonly #log: Logger;
  /** The old table has no change after this position. */
  #found: { readonly name: string; readonly position: bigint } | undefined;
  #looking = false;

  constructor(source: DataSource, settings: CaptureSettings, log: Logger) {
    this.#source = source;
    this.#settings = settings;
    this.#log = log;
  }

  /** It goes through the pool, since the link is streaming. */
  async look(): Promise<void> {
    const { tables, publication } = this.#settings;
    if (tables.length === 0 || this.#looking || this.#found) return;
    this.#looking = true;
    try {
      const { rows } = await this.#source.query(FIND_UNPUBLISHED, [JSON.stringify(tables), publication]);
      const [row] = rows as { name: string; position: string }[];
      if (row) this.#found = { name: row.name, position: parsePosition(row.position) };
    } catch (error) {
      this.#log.debug("The tables of %s could not be looked over: %s", publication, messageOf(error));
    } finally {
      this.#looking = false;
    }
  }

  /** Names a replaced table once the old one's changes are all read: after its snapshot they would undo newer rows. */
  dueAt(received: bigint): string | undefined {
    return this.#found && received >= this.#found.position ? this.#found.name : undefined;
  }

  forget(): void {
    this.#found = undefined;
  }
}
