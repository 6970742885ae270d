import { rm } from "node:fs/promises";
import { clock, flushInBackground, isOutage, isShortage, type Timer } from "caravanserai/internal";
import type { Disk } from "./disk.ts";
import { MARK_LENGTH } from "./format.ts";
import type { Segment } from "./contents.ts";
import type { Log } from "./log.ts";
import { SEGMENT } from "./record-index.ts";

/** Copied between two flushes, so that compaction never holds up a send for long. */
const STEP_BYTES = 256 << 10;
const RETRY_MS = 1000;

/** Gives disk back: carries what still matters in mostly dead segments forward, then deletes their files. */
export class Collector {
  readonly #log: Log;
  readonly #disk: Disk;
  readonly #segmentBytes: number;
  readonly #fault: (error: unknown) => void;
  #running: Promise<void> | undefined;
  #retry: Timer | undefined;
  #stopped = false;

  constructor(log: Log, disk: Disk, segmentBytes: number, fault: (error: unknown) => void) {
    this.#log = log;
    this.#disk = disk;
    this.#segmentBytes = segmentBytes;
    this.#fault = fault;
  }

  /** Cheap unless enough has been removed since the last look. */
  consider(): void {
    const { contents } = this.#log;
    if (this.#running || this.#retry || this.#stopped) return;
    if (contents.freed <= (this.#disk.short ? 0 : this.#segmentBytes / 4)) return;
    contents.freed = 0;
    const segments = this.#choose();
    if (segments.length > 0) this.#running = this.#run(segments);
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.#retry?.cancel();
    await this.#running;
  }

  async #run(segments: readonly Segment[]): Promise<void> {
    try {
      await this.#collect(segments);
      this.#log.contents.freed = Infinity;
    } catch (error) {
      for (const segment of segments) segment.collecting = false;
      // A round that the store's closing cuts short is no fault: the next start takes it up again.
      if (this.#stopped) return;
      if (isShortage(error) || isOutage(error)) this.#retryLater();
      else this.#fault(error);
    }
    this.#running = undefined;
    this.consider();
  }

  #retryLater(): void {
    const retry = (): void => {
      this.#retry = undefined;
      this.#log.contents.freed = Infinity;
      this.consider();
    };
    this.#retry = clock.after(RETRY_MS, retry, { background: true });
  }

  /** Several at once when writers are ahead, the cheapest first. */
  #choose(): Segment[] {
    const { contents, writer } = this.#log;
    const { short } = this.#disk;
    const candidates = [...contents.segments.values()]
      .map((segment) => ({ segment, cost: segment.cost, size: segment.size }))
      .filter(
        ({ segment, cost, size }) =>
          segment.damaged ||
          (cost <= size / 2 && (segment !== writer.segment || (short && size > this.#segmentBytes / 64))),
      );
    let garbage = candidates.reduce((sum, { cost, size }) => sum + size - cost, 0);
    let copying = 0;
    const chosen: Segment[] = [];
    for (const { segment, cost, size } of candidates.sort((a, b) => a.cost / (a.size + 1) - b.cost / (b.size + 1))) {
      // A queue that is being drained empties its segments by itself, so copying waits until it pays.
      const worthwhile = segment.damaged || cost <= size / 64 || short || garbage > 2 * this.#segmentBytes;
      if (!worthwhile || (chosen.length > 0 && copying + cost > this.#segmentBytes) || !this.#affords(copying + cost))
        continue;
      chosen.push(segment);
      copying += cost;
      garbage -= size - cost;
    }
    return chosen;
  }

  #affords(cost: number): boolean {
    return cost <= this.#disk.reserveBytes / 8 || this.#disk.hasRoom(cost);
  }

  async #collect(segments: readonly Segment[]): Promise<void> {
    const log = this.#log;
    for (const segment of segments) segment.collecting = true;
    while (log.writer.segment!.collecting) {
      log.writer.rollWanted = true;
      // An empty frame begins the next segment.
      log.writer.claim(0);
      await log.writer.flushed();
    }
    let copied = 0;
    for (const bytes of this.#steps(segments)) {
      copied += bytes;
      if (copied < STEP_BYTES) continue;
      copied = 0;
      await log.writer.flushed();
      if (this.#stopped) return;
    }
    // Deleting the file makes removals take effect, so the transactions that hold them must be on disk first.
    await log.writer.flushed();
    await Promise.all(
      segments.map(({ number }) => {
        log.files.release(number);
        return rm(log.files.summaryPath(number), { force: true }).then(() =>
          rm(log.files.path(number), { force: true }),
        );
      }),
    );
    await flushInBackground(log.files.folder);
    for (const segment of segments) log.contents.dropSegment(segment);
  }

  /** Yields the bytes that each step wrote. */
  *#steps(segments: readonly Segment[]): Generator<number> {
    const log = this.#log;
    const live = new Map(
      segments.filter(({ liveBytes }) => liveBytes > 0).map(({ number }) => [number, [] as number[]]),
    );
    if (live.size > 0) log.contents.index.forEach((id, slots, slot) => live.get(slots[slot + SEGMENT]!)?.push(id));
    for (const [holder, ids] of live) {
      for (const id of ids) if (log.holder(id) === holder) yield log.carryForward(id, holder);
    }
    // Also for holders that go in this same round, since a crash may leave any of the files.
    for (const [holder, ids] of segments.flatMap(({ amends }) => [...amends])) {
      for (const id of new Set(ids)) {
        log.restate(id, holder);
        yield MARK_LENGTH;
      }
    }
  }
}
