import { open, rm } from "node:fs/promises";
import type { Disk } from "./disk.ts";
import { MARK_LENGTH } from "./format.ts";
import type { Segment } from "./ledger.ts";
import type { Log } from "./log.ts";
import { SEGMENT } from "./record-index.ts";

/** Copied between two flushes, so that compaction never holds up a send for long. */
const STEP_BYTES = 256 << 10;

/** Gives disk back: carries what still matters in mostly dead segments forward, then deletes their files. */
export class Collector {
  readonly #log: Log;
  readonly #disk: Disk;
  readonly #segmentBytes: number;
  readonly #fault: (error: unknown) => void;
  #running: Promise<void> | undefined;
  #stopped = false;

  constructor(log: Log, disk: Disk, segmentBytes: number, fault: (error: unknown) => void) {
    this.#log = log;
    this.#disk = disk;
    this.#segmentBytes = segmentBytes;
    this.#fault = fault;
  }

  /** Cheap unless enough has been removed since the last look. */
  consider(): void {
    const { ledger } = this.#log;
    if (this.#running || this.#stopped || ledger.freed <= (this.#disk.short ? 0 : this.#segmentBytes / 4)) return;
    ledger.freed = 0;
    const victims = this.#choose();
    if (victims.length === 0) return;
    // A round that the store's closing cuts short is no fault: the next start takes it up again.
    const failed = (error: unknown): void => (this.#stopped ? undefined : this.#fault(error));
    this.#running = this.#collect(victims)
      .then(() => {
        ledger.freed = Infinity;
      }, failed)
      .then(() => {
        this.#running = undefined;
        this.consider();
      });
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await this.#running;
  }

  /** Several at once when writers are ahead, the cheapest first. */
  #choose(): Segment[] {
    const { ledger, writer } = this.#log;
    const { short } = this.#disk;
    const candidates = [...ledger.segments.values()]
      .map((segment) => ({ segment, cost: segment.cost, size: segment.size }))
      .filter(
        ({ segment, cost, size }) =>
          segment.damaged ||
          (cost <= size / 2 && (segment !== writer.segment || (short && size > this.#segmentBytes / 64))),
      );
    let garbage = candidates.reduce((sum, { cost, size }) => sum + size - cost, 0);
    let copying = 0;
    const victims: Segment[] = [];
    for (const { segment, cost, size } of candidates.sort((a, b) => a.cost / (a.size + 1) - b.cost / (b.size + 1))) {
      // A queue that is being drained empties its segments by itself, so copying waits until it pays.
      const worthwhile = segment.damaged || cost <= size / 64 || short || garbage > 2 * this.#segmentBytes;
      if (!worthwhile || (victims.length > 0 && copying + cost > this.#segmentBytes) || !this.#affords(copying + cost))
        continue;
      victims.push(segment);
      copying += cost;
      garbage -= size - cost;
    }
    return victims;
  }

  #affords(cost: number): boolean {
    return cost <= this.#disk.reserveBytes / 8 || this.#disk.hasRoom(cost);
  }

  async #collect(victims: readonly Segment[]): Promise<void> {
    const log = this.#log;
    for (const victim of victims) victim.collecting = true;
    while (log.writer.segment!.collecting) {
      log.writer.rollWanted = true;
      // An empty frame begins the next segment.
      log.writer.claim(0);
      await this.#flushed();
    }
    let copied = 0;
    for (const bytes of this.#steps(victims)) {
      if ((copied += bytes) < STEP_BYTES) continue;
      copied = 0;
      await this.#flushed();
      if (this.#stopped) return;
    }
    // Deleting the file makes removals take effect, so the transactions that hold them must be on disk first.
    await this.#flushed();
    await Promise.all(
      victims.map(({ number }) => {
        log.files.release(number);
        return rm(log.files.summaryPath(number), { force: true }).then(() =>
          rm(log.files.path(number), { force: true }),
        );
      }),
    );
    const folder = await open(log.files.folder, "r");
    await folder.sync().finally(() => folder.close());
    for (const victim of victims) log.ledger.dropSegment(victim);
  }

  /** Yields the bytes that each step wrote. */
  *#steps(victims: readonly Segment[]): Generator<number> {
    const log = this.#log;
    const live = new Map(
      victims.filter(({ liveBytes }) => liveBytes > 0).map(({ number }) => [number, [] as number[]]),
    );
    if (live.size > 0) log.ledger.index.forEach((id, page, slot) => live.get(page[slot + SEGMENT]!)?.push(id));
    for (const [holder, ids] of live) {
      for (const id of ids) if (log.holder(id) === holder) yield log.carryForward(id, holder);
    }
    // Also for holders that go in this same round, since a crash may leave any of the files.
    for (const [holder, ids] of victims.flatMap(({ amends }) => [...amends])) {
      for (const id of new Set(ids)) {
        log.restate(id, holder);
        yield MARK_LENGTH;
      }
    }
  }

  #flushed(): Promise<void> {
    return new Promise((resolve, reject) => this.#log.writer.flush((error) => (error ? reject(error) : resolve())));
  }
}
