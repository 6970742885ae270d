// A poll such as "update … returning" changes its rows, so no later poll finds them. They are kept in the journal until they are done.
import { randomUUID } from "node:crypto";
import { stepState, type RunningSite, type StepState } from "caravanserai/camel-core";
import { isOutage } from "caravanserai/internal";
import type { DataSource, Row } from "caravanserai/jdbc";
import { keysInOrder, orderedObject } from "caravanserai/json";
import type { Bound } from "./statement.ts";

type StoredRow = readonly (readonly [column: string, value: unknown])[];

export class ClaimedRows {
  readonly #source: DataSource;
  readonly #state: StepState<StoredRow>;

  constructor(source: DataSource, site: RunningSite) {
    this.#source = source;
    this.#state = stepState(site, "claimed-rows/1");
  }

  /** The copies reach the disk before the claim commits. A crash between the two repeats the rows, and loses none. */
  async claim([sql, parameters]: Bound): Promise<void> {
    const { map } = this.#state;
    const keys: string[] = [];
    try {
      await this.#source.transaction(async (transaction) => {
        for (const row of (await transaction.query(sql, parameters)).rows) {
          const key = randomUUID();
          const stored = keysInOrder(row).map((column) => [column, row[column]] as const);
          map.set(key, stored);
          keys.push(key);
        }
        if (keys.length > 0) await this.#state.flushed();
      });
    } catch (error) {
      // After an outage the claim may have committed.
      if (!isOutage(error)) await this.remove(keys);
      throw error;
    }
  }

  /** Oldest first. */
  keys(): Iterable<string> {
    return this.#state.map.keys();
  }

  get(key: string): Row {
    return orderedObject(this.#state.map.get(key)!);
  }

  remove(keys: readonly string[]): Promise<void> {
    for (const key of keys) this.#state.map.delete(key);
    return this.#state.flushed();
  }
}
