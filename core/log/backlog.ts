import type { LogEntry } from "../api/index.ts";
import { Fifo } from "../internal/index.ts";

/** The most text that one output of the log keeps in memory. */
const MOST_LOG_BYTES = 8 << 20;

const BYTES_PER_ENTRY = 200;

function sizeOf({ message, stack = "", fields }: LogEntry): number {
  return BYTES_PER_ENTRY + message.length + stack.length + (fields ? JSON.stringify(fields).length : 0);
}

/** The newest entries of the log, bounded in number and in bytes. */
export class LogBacklog {
  #entries = new Fifo<{ readonly entry: LogEntry; readonly bytes: number }>();
  #bytes = 0;

  constructor(public mostEntries: number) {}

  get length(): number {
    return this.#entries.length;
  }

  /** Returns how many old entries made room for it. */
  add(entry: LogEntry): number {
    const bytes = sizeOf(entry);
    this.#entries.push({ entry, bytes });
    this.#bytes += bytes;
    let dropped = 0;
    while (this.#entries.length > this.mostEntries || this.#bytes > MOST_LOG_BYTES) {
      this.#bytes -= this.#entries.shift()!.bytes;
      dropped++;
    }
    return dropped;
  }

  /** Oldest first. */
  toArray(): LogEntry[] {
    return this.#entries
      .toArray()
      .map(({ entry }) => entry)
      .slice(-this.mostEntries);
  }

  clear(): void {
    this.#entries = new Fifo();
    this.#bytes = 0;
  }
}
