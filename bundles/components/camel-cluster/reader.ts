import { randomInt } from "node:crypto";
import { clock, messageOf } from "caravanserai/internal";
import type { GroupMerger, RunningSite } from "caravanserai/camel-core";
import type { Candidate, Term } from "caravanserai/cluster";
import type { InputTable } from "./inputs.ts";

const BATCH = 500;
const POLL_MS = 200;
const RETRY_MS = 1000;
/** A former leader's last statement may land late. */
const RECLAIM_MS = 30_000;

/** While this container leads an `aggregate` step, feeds it the messages that all containers have stored. */
export class InputReader implements Candidate {
  readonly #table: InputTable;
  readonly #merger: GroupMerger;
  readonly #site: RunningSite;
  /** The rows of groups that were sent. They must be deleted before anything is read again. */
  readonly #sentIds = new Set<string>();
  #ending = new AbortController();
  #reading: Promise<void> | undefined;

  constructor(table: InputTable, merger: GroupMerger, site: RunningSite) {
    this.#table = table;
    this.#merger = merger;
    this.#site = site;
  }

  lead(term: Term): void {
    this.#ending = new AbortController();
    this.#reading = this.#keepReading(term, this.#ending.signal);
  }

  async stepDown(deadline: AbortSignal): Promise<void> {
    this.#ending.abort();
    await this.#merger.forget(deadline);
    await this.#reading;
    // A strategy that was waiting may have opened a group meanwhile.
    await this.#merger.forget(deadline);
    this.#show(undefined);
  }

  async remove(ids: readonly string[]): Promise<void> {
    for (const id of ids) this.#sentIds.add(id);
    await this.#delete(ids).catch((error: unknown) =>
      this.#site.log.warn("A sent group is still in the database: %s", messageOf(error)),
    );
  }

  async #delete(ids: readonly string[]): Promise<void> {
    if (ids.length > 0) await this.#table.remove(ids);
    for (const id of ids) this.#sentIds.delete(id);
  }

  #show(reason: string | undefined): void {
    this.#site.ctx.setCondition(`groups of ${this.#site.stepId}`, reason);
  }

  async #keepReading(term: Term, signal: AbortSignal): Promise<void> {
    const wait = (milliseconds: number): Promise<void> => clock.sleep(milliseconds, signal).catch(() => undefined);
    while (!signal.aborted && term.holds()) {
      try {
        await this.#read(() => !signal.aborted && term.holds(), wait);
      } catch (error) {
        // What a failed statement has marked is unknown, so the groups are built anew.
        this.#show(messageOf(error));
        await this.#merger.forget(signal);
        await wait(RETRY_MS);
      }
    }
  }

  async #read(goesOn: () => boolean, wait: (milliseconds: number) => Promise<void>): Promise<void> {
    const reader = randomInt(1, 2 ** 48);
    for (let reclaimedAt = -Infinity; goesOn();) {
      await this.#delete([...this.#sentIds]);
      if (clock.monotonic() - reclaimedAt > RECLAIM_MS) {
        await this.#table.reclaim(reader);
        reclaimedAt = clock.monotonic();
      }
      const inputs = this.#merger.paused ? [] : await this.#table.take(reader, BATCH);
      this.#show(undefined);
      for (const { id, ...input } of inputs) {
        while (this.#merger.paused && goesOn()) await wait(POLL_MS);
        if (!goesOn()) return;
        await this.#merger.merge(id, input);
      }
      if (inputs.length < BATCH) await wait(POLL_MS);
    }
  }
}
