// A poll such as "update … returning" changes its rows, so no later poll finds them. They are kept in the journal until
// they are done.
import { randomUUID } from "node:crypto";
import type { BundleContext } from "caravanserai";
import { engineState, type RunningSite, type StepState } from "caravanserai/camel-core";
import type { ParkedSource } from "caravanserai/delivery";
import { clock, isOutage } from "caravanserai/internal";
import type { DataSource, Row } from "caravanserai/jdbc";
import { keysInOrder, orderedObject } from "caravanserai/json";
import { nameOf } from "./results.ts";
import type { Bound } from "./statement.ts";

interface Claimed {
  /** `BUNDLE/SOURCE`. */
  readonly owner: string;
  readonly claimedAt: number;
  readonly columns: readonly (readonly [name: string, value: unknown])[];
}

/** The owners that run, for each container's journal. */
const running = new WeakMap<object, Set<string>>();

function stateOf(ctx: BundleContext): StepState<Claimed> {
  return engineState(ctx, "claimed-rows/1");
}

/** Rows whose route has been stopped, renamed or removed. They are nowhere else, so they must be seen. */
export function ownerlessClaims(ctx: BundleContext): ParkedSource {
  return {
    kind: "claim",
    *list() {
      const { map } = stateOf(ctx);
      for (const [id, { owner, claimedAt, columns }] of map.entries()) {
        if (running.get(map)?.has(owner)) continue;
        const cause = "The route that claimed this row does not run.";
        yield { id, name: nameOf(orderedObject(columns)), origin: owner, cause, parkedAt: claimedAt };
      }
    },
    content: (id) => ({ body: orderedObject(stateOf(ctx).map.get(id)!.columns) }),
    replay() {
      throw new Error("A claimed row is routed once its route runs again, under the same id and in the same bundle.");
    },
    discard(ids) {
      for (const id of ids) stateOf(ctx).map.delete(id);
      return stateOf(ctx).flushed();
    },
  };
}

export class ClaimedRows {
  readonly #source: DataSource;
  readonly #state: StepState<Claimed>;
  readonly #owner: string;
  /** Those of the stored rows that are this source's, oldest first. */
  readonly #keys = new Set<string>();

  constructor(source: DataSource, { ctx, scope, stepId }: RunningSite) {
    this.#source = source;
    this.#state = stateOf(ctx);
    this.#owner = `${ctx.bundle.name}/${stepId}`;
    const { map } = this.#state;
    for (const [key, { owner }] of map.entries()) if (owner === this.#owner) this.#keys.add(key);
    const owners = running.get(map) ?? new Set();
    running.set(map, owners.add(this.#owner));
    scope.own("claimed rows", () => owners.delete(this.#owner));
  }

  /** The copies reach the disk before the claim commits. A crash between the two repeats the rows, and loses none. */
  async claim([sql, parameters]: Bound): Promise<void> {
    const { map } = this.#state;
    const keys: string[] = [];
    try {
      await this.#source.transaction(async (transaction) => {
        for (const row of (await transaction.query(sql, parameters)).rows) {
          const key = randomUUID();
          const columns = keysInOrder(row).map((column) => [column, row[column]] as const);
          map.set(key, { owner: this.#owner, claimedAt: clock.now(), columns });
          this.#keys.add(key);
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

  keys(): Iterable<string> {
    return this.#keys;
  }

  get(key: string): Row {
    return orderedObject(this.#state.map.get(key)!.columns);
  }

  remove(keys: readonly string[]): Promise<void> {
    for (const key of keys) {
      this.#keys.delete(key);
      this.#state.map.delete(key);
    }
    return this.#state.flushed();
  }
}
