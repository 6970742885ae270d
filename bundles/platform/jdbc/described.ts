import { clock, LRUCache } from "caravanserai/internal";

/** How long it takes at most to notice that somebody else has changed a table. */
const FRESH_FOR_MS = 5000;
const MAX_STATEMENTS = 500;
const MAX_CHARACTERS = 2 ** 21;

/** What a database has said of statements' parameters, which is too costly to ask each time. */
export class Described<T> {
  readonly #entries = new LRUCache<string, { readonly types: T; readonly until: number }>({
    max: MAX_STATEMENTS,
    maxSize: MAX_CHARACTERS,
    sizeCalculation: (_entry, sql) => sql.length + 1,
  });

  get(sql: string): T | undefined {
    const entry = this.#entries.get(sql);
    return entry && entry.until > clock.monotonic() ? entry.types : undefined;
  }

  set(sql: string, types: T): void {
    this.#entries.set(sql, { types, until: clock.monotonic() + FRESH_FOR_MS });
  }

  /** For when a table may have changed. */
  clear(): void {
    this.#entries.clear();
  }
}
