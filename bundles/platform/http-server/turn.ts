// Work that has arrived runs in short turns, between which the event loop reads its sockets. So the backlog of a busy
// thread stands here, where it can be measured, and not unseen in the kernel.
import { clock, Fifo } from "caravanserai/internal";

const TURN_MS = 4;
/** The rest waits a turn, so that the disk or a back end has the first ones to work on meanwhile. */
const MOST_IN_A_TURN = 64;
/** Node accepts one connection in each round of its loop, so a turn gives way to this many rounds that accept one. */
const MOST_ROUNDS_SKIPPED = 32;

interface Runnable {
  readonly length: number;
  runNext(now: number): void;
}

/** The queues that have work. Each gets one item run in rotation, so a flooded one does not hold up the others. */
const ready = new Fifo<Runnable>();
let scheduled = false;
let justAccepted = false;
let roundsSkipped = 0;
let allowance = MOST_IN_A_TURN;
let startedAt = 0;
let ran = 0;

function takeTurn(): void {
  const givesWay = justAccepted && roundsSkipped < MOST_ROUNDS_SKIPPED;
  justAccepted = false;
  roundsSkipped = givesWay ? roundsSkipped + 1 : 0;
  if (givesWay) return schedule();
  startedAt = clock.monotonic();
  ran = 0;
  for (let now = startedAt; ran < allowance && now - startedAt < TURN_MS; now = clock.monotonic()) {
    const queue = ready.shift();
    if (!queue) return;
    if (queue.length > 1) ready.push(queue);
    ran++;
    queue.runNext(now);
  }
}

/** Runs after the promises that the turn has started, so it sees what its items really cost. */
function endTurn(): void {
  if (roundsSkipped > 0) return;
  const fitting = Math.ceil((ran * TURN_MS) / Math.max(clock.monotonic() - startedAt, 0.001));
  allowance = Math.max(1, Math.min(fitting, MOST_IN_A_TURN));
  scheduled = false;
  if (ready.length > 0) schedule();
}

function schedule(): void {
  scheduled = true;
  setImmediate(takeTurn);
  setImmediate(endTurn);
}

export function noteAcceptedConnection(): void {
  justAccepted = true;
}

/**
 * Items go on once every socket has been read in this round. They then pass each stage together, and not one by one
 * between system calls, which keeps that stage's code in the processor's cache.
 */
export class TurnQueue<T> implements Runnable {
  readonly #items = new Fifo<T>();
  readonly #run: (item: T, now: number) => void;

  constructor(run: (item: T, now: number) => void) {
    this.#run = run;
  }

  get length(): number {
    return this.#items.length;
  }

  add(item: T): void {
    if (this.#items.push(item) === 1) ready.push(this);
    if (!scheduled) schedule();
  }

  runNext(now: number): void {
    this.#run(this.#items.shift()!, now);
  }
}
