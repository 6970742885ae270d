import { Problem } from "caravanserai";
import { clock, Fifo } from "caravanserai/internal";
import type { DurableMap, Flushed, Store } from "../api.ts";
import { RemoteMap, type Uplink } from "./remote-map.ts";

/** An answer that there is room holds for so many bytes more than were asked for, and so long. */
const SPARE_BYTES = 256 << 10;
const ROOM_MS = 100;

interface FlushUnderWay {
  readonly waiters: readonly Flushed[];
  /** The batch's total when it was asked for. */
  readonly totalBytes: number;
}

function noRecords(): never {
  throw new Problem("WORKER_CANNOT_CROSS", {
    message: "A store's numbered records cannot be used in a worker.",
    hint: "Use its maps, or take the bundle out of etc/workers.cfg.",
  });
}

/** A store of the main process, as a worker sees it. */
export class RemoteStore implements Store {
  readonly id: number;
  shortage = "";
  readonly add = noRecords;
  readonly read = noRecords;
  readonly setMark = noRecords;
  readonly remove = noRecords;
  readonly forEach = noRecords;
  readonly #uplink: Uplink;
  readonly #maps = new Map<string, DurableMap>();
  readonly #underWay = new Fifo<FlushUnderWay>();
  #waiters: Flushed[] = [];
  #flushedBytes = 0;
  #room = { bytes: 0, until: 0 };

  constructor(uplink: Uplink, name: string | undefined) {
    this.#uplink = uplink;
    this.id = uplink.connection.callSync("openStore", name);
  }

  get liveBytes(): number {
    return this.#uplink.connection.callSync("sizes", this.id).liveBytes;
  }

  get mapBytes(): number {
    return this.#uplink.connection.callSync("sizes", this.id).mapBytes;
  }

  get diskBytes(): number {
    return this.#uplink.connection.callSync("sizes", this.id).diskBytes;
  }

  /** What this worker has written, to any store, since its last flush of this one. */
  get unflushedBytes(): number {
    return this.#uplink.batch.totalBytes - this.#flushedBytes;
  }

  map<T>(name: string): DurableMap<T> {
    if (!this.#maps.has(name)) this.#maps.set(name, new RemoteMap(this.#uplink, this.id, name));
    return this.#maps.get(name) as DurableMap<T>;
  }

  flush(done: Flushed): void {
    this.#waiters.push(done);
    if (this.#waiters.length === 1) this.#uplink.batch.beforeSending(() => this.#askForFlush());
  }

  flushed(): Promise<void> {
    return new Promise((resolve, reject) => this.flush((error) => (error ? reject(error) : resolve())));
  }

  /** The main process has answered the oldest request. */
  finishFlush(error: Problem | undefined): void {
    const { waiters, totalBytes } = this.#underWay.shift()!;
    this.#flushedBytes = totalBytes;
    for (const done of waiters) done(error);
  }

  /** The main process will answer no more. */
  failFlushes(): void {
    const error = new Problem("JOURNAL_FAILED", { message: "The journal of the main process has stopped." });
    while (!this.#underWay.isEmpty()) this.finishFlush(error);
  }

  hasRoom(bytes: number): boolean {
    const now = clock.monotonic();
    if (bytes > this.#room.bytes || now > this.#room.until) {
      const { connection, batch } = this.#uplink;
      const shortage = connection.callSync("shortage", this.id, batch.bytes + bytes + SPARE_BYTES);
      this.shortage = shortage ?? this.shortage;
      if (shortage !== undefined) return false;
      this.#room = { bytes: bytes + SPARE_BYTES, until: now + ROOM_MS };
    }
    this.#room.bytes -= bytes;
    return true;
  }

  async close(): Promise<void> {
    if (!this.#uplink.connection.closed && this.hasRoom(0)) await this.flushed();
  }

  #askForFlush(): void {
    const { connection, batch, lane } = this.#uplink;
    this.#underWay.push({ waiters: this.#waiters, totalBytes: batch.totalBytes });
    this.#waiters = [];
    if (connection.closed) this.failFlushes();
    else lane.write("flush", this.id);
  }
}
