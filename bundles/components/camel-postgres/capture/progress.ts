// How far a stream has been read, and how far its work is done.
import { Checkpoints } from "caravanserai/delivery";
import type { Intake } from "../intake.ts";
import { Change, ChangeList, type RowChange, type Transaction } from "./changes.ts";
import type { PartOfTransaction } from "./slots.ts";

/** A list is closed at this size, however few rows it has. */
const MOST_LIST_BYTES = 1 << 20;

interface InTransaction {
  readonly transaction: Transaction;
  readonly number: number;
}

/** A position in the log, a change within a transaction, or something to be told. */
type Milestone = bigint | InTransaction | (() => void) | undefined;

function partOf(place: InTransaction | undefined): PartOfTransaction | undefined {
  if (!place) return undefined;
  return { transaction: `${place.transaction.position} ${place.transaction.committedAt}`, changes: place.number };
}

export class Progress {
  /** Every transaction before this position has been read. */
  received = 0n;
  /** The work of every transaction before this position is safe. */
  done = 0n;
  readonly #intake: Intake;
  readonly #batchSize: number | undefined;
  readonly #checkpoints = new Checkpoints<Milestone>((milestone) => this.#reach(milestone));
  #lastReceived: InTransaction | undefined;
  #lastDone: InTransaction | undefined;
  /** What the server is going to send again. */
  #repeated: PartOfTransaction | undefined;
  #list: ChangeList | undefined;
  /** A position that was passed while the list was open. */
  #behindList: bigint | undefined;

  constructor(intake: Intake, batchSize: number | undefined, doneBefore?: PartOfTransaction) {
    this.#intake = intake;
    this.#batchSize = batchSize;
    this.#repeated = doneBefore;
  }

  /** What is done of the transaction that follows `done`. */
  get partDone(): PartOfTransaction | undefined {
    return partOf(this.#lastDone) ?? (this.#lastReceived ? undefined : this.#repeated);
  }

  /** A new connection begins at `received`, and so with the whole of a transaction that was cut off. */
  reconnected(): void {
    this.#repeated = partOf(this.#lastReceived) ?? this.#repeated;
  }

  takeChange(change: Change): void {
    if (this.#repeated) {
      const { transaction, changes } = partOf(change)!;
      if (transaction === this.#repeated.transaction && changes <= this.#repeated.changes) return;
    }
    this.#repeated = undefined;
    this.#lastReceived = change;
    this.take(change);
  }

  take(change: RowChange): void {
    if (this.#batchSize === undefined) return this.#intake.add(change, this.#track(change));
    if (this.#list?.accepts(change) === false) this.#closeList();
    if (!this.#list) {
      this.#list = new ChangeList();
      // A list holds what has arrived, and never waits for more.
      setImmediate(() => this.#closeList());
    }
    this.#list.add(change);
    if (this.#list.changes.length === this.#batchSize || this.#list.bytes >= MOST_LIST_BYTES) this.#closeList();
  }

  passed(position: bigint): void {
    if (position <= this.received) return;
    this.received = position;
    if (this.#list) this.#behindList = position;
    else this.#checkpoints.track(position)();
  }

  /** Calls `action` once all that has been taken so far is done. */
  whenDone(action: () => void): void {
    this.#closeList();
    this.#checkpoints.track(action)();
  }

  #closeList(): void {
    const list = this.#list;
    if (!list) return;
    this.#list = undefined;
    this.#intake.add(list, this.#track(list.changes.at(-1)!));
    if (this.#behindList !== undefined) this.#checkpoints.track(this.#behindList)();
    this.#behindList = undefined;
  }

  /** The milestone holds none of the row, since it may wait long behind an earlier one. */
  #track(change: RowChange): () => void {
    const place = change instanceof Change ? { transaction: change.transaction, number: change.number } : undefined;
    return this.#checkpoints.track(place);
  }

  #reach(milestone: Milestone): void {
    if (typeof milestone === "bigint") this.done = milestone;
    else if (typeof milestone === "function") milestone();
    else if (milestone) this.#lastDone = milestone;
  }
}
