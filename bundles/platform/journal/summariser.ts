import { writeFileSync } from "node:fs";
import { clock, isShortage, type Timer } from "caravanserai/internal";
import type { Segment } from "./contents.ts";
import type { Disk } from "./disk.ts";
import type { Log } from "./log.ts";
import { summarise } from "./summary.ts";

/** A queue that keeps up has emptied a segment by then. */
const FIRST_PAUSE_MS = 250;
const PAUSE_MS = 20;

/**
 * Reads full segments that are still needed, one at a time. It writes a summary of each, or checks one that has a
 * summary.
 */
export class Summariser {
  readonly #log: Log;
  readonly #disk: Disk;
  readonly #fault: (error: unknown) => void;
  /** The segment that was being written when this round began. It and later ones wait for the next round. */
  #newest: Segment | undefined;
  #timer: Timer | undefined;
  #stopped = false;

  constructor(log: Log, disk: Disk, fault: (error: unknown) => void) {
    this.#log = log;
    this.#disk = disk;
    this.#fault = fault;
  }

  /** Cheap unless a new segment has begun. */
  consider(): void {
    const { writer, contents } = this.#log;
    if (writer.segment === this.#newest || this.#timer || this.#stopped) return;
    this.#newest = writer.segment;
    if (contents.segments.size > 1) this.#continueAfter(FIRST_PAUSE_MS);
  }

  stop(): void {
    this.#stopped = true;
    this.#timer?.cancel();
  }

  #continueAfter(ms: number): void {
    this.#timer = clock.after(ms, () => this.#step(), { background: true });
  }

  #step(): void {
    const { contents, files } = this.#log;
    const { number } = this.#newest!;
    const due = [...contents.segments.values()].filter(
      (each) => !each.checked && !each.damaged && !each.collecting && each.number < number && each.liveBytes > 0,
    );
    const segment = due.find(({ summarised }) => !summarised) ?? due[0];
    this.#timer = undefined;
    if (!segment) {
      files.releaseScratch();
      return this.consider();
    }
    try {
      this.#check(segment);
    } catch (error) {
      if (isShortage(error)) return this.#continueAfter(FIRST_PAUSE_MS);
      this.#fault(error);
    }
    segment.checked = true;
    this.#continueAfter(PAUSE_MS);
  }

  #check(segment: Segment): void {
    const { files } = this.#log;
    const summary = summarise(files.content(segment.number), segment.number, files.path(segment.number));
    if (!summary) {
      this.#log.reportDamage(segment, "Part of this file is damaged. Its intact records are being moved out");
    } else if (!segment.summarised && this.#disk.hasRoom(summary.length)) {
      writeFileSync(files.summaryPath(segment.number), summary, { mode: 0o600 });
    }
  }
}
