import { writeFileSync } from "node:fs";
import type { Disk } from "./disk.ts";
import type { Segment } from "./ledger.ts";
import type { Log } from "./log.ts";
import { summarise } from "./summary.ts";

/** A queue that keeps up has emptied a segment by then. */
const FIRST_PAUSE_MS = 250;
const PAUSE_MS = 20;

/** Reads full segments that are still needed, one at a time: it checks those that were opened from a summary, and summarises the others. */
export class Surveyor {
  readonly #log: Log;
  readonly #disk: Disk;
  readonly #fault: (error: unknown) => void;
  #newest: Segment | undefined;
  #timer: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(log: Log, disk: Disk, fault: (error: unknown) => void) {
    this.#log = log;
    this.#disk = disk;
    this.#fault = fault;
  }

  /** Cheap unless a new segment has begun. */
  consider(): void {
    const { writer, ledger } = this.#log;
    if (writer.segment === this.#newest) return;
    this.#newest = writer.segment;
    if (!this.#timer && !this.#stopped && ledger.segments.size > 1)
      this.#timer = setTimeout(this.#step, FIRST_PAUSE_MS).unref();
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  readonly #step = (): void => {
    const { ledger, writer, files } = this.#log;
    const due = [...ledger.segments.values()].filter(
      (each) => !each.surveyed && !each.damaged && !each.collecting && each !== writer.segment && each.liveBytes > 0,
    );
    const segment = due.find(({ summarised }) => !summarised) ?? due[0];
    this.#timer = segment && setTimeout(this.#step, PAUSE_MS).unref();
    if (!segment) return files.releaseScratch();
    segment.surveyed = true;
    try {
      const summary = summarise(files.content(segment.number), segment.number, files.path(segment.number));
      if (!summary) this.#log.condemn(segment, "Part of this file is damaged. Its intact records are being moved out");
      else if (!segment.summarised && this.#disk.hasRoom(summary.length))
        writeFileSync(files.summaryPath(segment.number), summary, { mode: 0o600 });
    } catch (error) {
      this.#fault(error);
    }
  };
}
