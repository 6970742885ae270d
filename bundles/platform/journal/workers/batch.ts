import type { Connection, Methods } from "caravanserai/internal";
import type { Lane, Operation, TurnBatch } from "./lanes.ts";
import type { JournalReads } from "./protocol.ts";

/** Gathers a worker's writes until the end of the turn. Reads go to the main process at once, past what waits here. */
export class Batch implements TurnBatch {
  bytes = 0;
  /** Of all turns. */
  totalBytes = 0;
  readonly #connection: Connection<JournalReads>;
  #operations: Operation[] = [];
  #beforeSending: (() => void)[] = [];
  #scheduled: NodeJS.Immediate | undefined;

  constructor(connection: Connection<JournalReads>) {
    this.#connection = connection;
  }

  lane<Remote extends Methods<Remote>>(id: number): Lane<Remote> {
    return {
      write: (method, ...values) => {
        this.#operations.push([id, method, ...values]);
        this.#schedule();
      },
    };
  }

  weigh(bytes: number): void {
    this.bytes += bytes;
    this.totalBytes += bytes;
  }

  /** The action may write, and its writes are the batch's last. */
  beforeSending(action: () => void): void {
    this.#beforeSending.push(action);
    this.#schedule();
  }

  send(): void {
    for (const action of this.#beforeSending.splice(0)) action();
    clearImmediate(this.#scheduled);
    this.#scheduled = undefined;
    const operations = this.#operations;
    this.#operations = [];
    this.bytes = 0;
    if (operations.length === 0) return;
    this.#connection.notify("apply", operations);
    this.#connection.flush();
  }

  #schedule(): void {
    this.#scheduled ??= setImmediate(() => this.send());
  }
}
