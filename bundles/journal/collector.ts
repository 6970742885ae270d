import { open, rm } from "node:fs/promises";
import type { Disk } from "./disk.ts";
import { MARK_LENGTH } from "./format.ts";
import type { Segment } from "./ledger.ts";
import type { Log } from "./log.ts";
import { SEGMENT } from "./record-index.ts";

/** Copied between two flushes, so that compaction never holds up a send for long. */
const STEP_BYTES = 256 << 10;

/** Gives disk back: carries what still matters in a mostly dead segment forward, then deletes its file. */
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
    const victim = this.#choose();
    if (!victim) return;
    this.#running = this.#collect(victim).then(() => void (ledger.freed = Infinity), this.#fault).then(() => {
      this.#running = undefined;
      this.consider();
    });
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await this.#running;
  }

  #choose(): Segment | undefined {
    const { ledger, writer } = this.#log;
    const { short } = this.#disk;
    let best: Segment | undefined;
    let bestCost = 0;
    let garbage = 0;
    for (const segment of ledger.segments.values()) {
      const { cost, size } = segment;
      if (segment.damaged && this.#affords(cost)) return segment;
      if (cost > size / 2 || (segment === writer.segment && !(short && size > this.#segmentBytes / 64))) continue;
      garbage += size - cost;
      if (!best || cost * best.size < bestCost * size) [best, bestCost] = [segment, cost];
    }
    if (!best) return undefined;
    // A queue that is being drained empties its segments by itself, so copying waits until it pays.
    const worthwhile = bestCost <= best.size / 64 || short || garbage > 2 * this.#segmentBytes;
    return worthwhile && this.#affords(bestCost) ? best : undefined;
  }

  #affords(cost: number): boolean {
    return cost <= this.#disk.reserveBytes / 8 || this.#disk.hasRoom(cost);
  }

  async #collect(victim: Segment): Promise<void> {
    const log = this.#log;
    victim.collecting = true;
    while (victim === log.writer.segment) {
      log.writer.rollWanted = true;
      // An empty frame begins the next segment.
      log.writer.claim(0);
      await this.#flushed();
    }
    let copied = 0;
    for (const bytes of this.#steps(victim)) {
      if ((copied += bytes) < STEP_BYTES) continue;
      copied = 0;
      await this.#flushed();
      if (this.#stopped) return;
    }
    // Deleting the file makes removals take effect, so the transactions that hold them must be on disk first.
    await this.#flushed();
    log.files.release(victim.number);
    for (const path of [log.files.summaryPath(victim.number), log.files.path(victim.number)]) await rm(path, { force: true });
    const folder = await open(log.files.folder, "r");
    await folder.sync().finally(() => folder.close());
    log.ledger.dropSegment(victim);
  }

  /** Yields the bytes that each step wrote. */
  *#steps(victim: Segment): Generator<number> {
    const log = this.#log;
    const live: number[] = [];
    if (victim.liveBytes > 0) log.ledger.index.forEach((id, page, slot) => page[slot + SEGMENT] === victim.number && live.push(id));
    for (const id of live) if (log.holder(id) === victim.number) yield log.carryForward(id, victim.number);
    for (const [holder, ids] of victim.amends) {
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
