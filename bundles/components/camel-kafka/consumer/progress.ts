// How far the work on one partition has come, and how that is written into a commit.

const PREFIX = "serai/1 ";
/** Brokers take 4,096 characters by default. What is cut off is only routed again. */
const LONGEST_METADATA = 4000;

/** From the first offset to the one after the last. */
type Range = readonly [start: number, end: number];

/**
 * Every record before `offset` is finished. Records finish in any order, so `metadata` lists the later ones that are
 * finished too, as the lengths of unfinished and finished runs in turn. Another client ignores it, and repeats those.
 */
export interface Position {
  readonly offset: number;
  readonly metadata: string;
}

function encode(offset: number, finished: readonly Range[]): string {
  let text = `${PREFIX}${offset}`;
  let last = offset;
  for (const [start, end] of finished) {
    const runs = ` ${start - last} ${end - start}`;
    if (text.length + runs.length > LONGEST_METADATA) break;
    text += runs;
    last = end;
  }
  return finished.length === 0 ? "" : text;
}

function decode({ offset, metadata }: Position): Range[] {
  // A tool that moves the offset may leave the metadata as it was.
  if (!new RegExp(`^${PREFIX}${offset}( \\d+ \\d+)+$`).test(metadata)) return [];
  const runs = metadata.split(" ").slice(2).map(Number);
  const finished: Range[] = [];
  let last = offset;
  for (let index = 0; index < runs.length; index += 2) {
    const start = last + runs[index]!;
    last = start + runs[index + 1]!;
    finished.push([start, last]);
  }
  return finished;
}

/** It holds the unfinished offsets only, so a record that waits for long costs nothing while the others go on. */
export class Progress {
  /** The offset to fetch from. */
  next: number;
  /** In rising order. */
  readonly #unfinished = new Set<number>();
  /** What an earlier owner has finished at or after `next`, last first. */
  readonly #ahead: Range[];

  constructor(position: Position) {
    this.next = position.offset;
    this.#ahead = decode(position).reverse();
  }

  /** Notes a fetched record. False if it is not to be routed, since it was seen or finished before. */
  begin(offset: number): boolean {
    if (offset < this.next) return false;
    this.passTo(offset);
    this.next = offset + 1;
    if (offset >= (this.#ahead.at(-1)?.[0] ?? Infinity)) return false;
    this.#unfinished.add(offset);
    return true;
  }

  /** There is no record to route before this offset, as after compaction or a transaction's marker. */
  passTo(offset: number): void {
    this.next = Math.max(this.next, offset);
    while (this.next >= (this.#ahead.at(-1)?.[1] ?? Infinity)) this.#ahead.pop();
  }

  finish(offset: number): void {
    this.#unfinished.delete(offset);
  }

  position(): Position {
    const finished: Range[] = [];
    let first: number | undefined;
    let last = 0;
    for (const offset of [...this.#unfinished, this.next]) {
      if (first !== undefined && offset > last + 1) finished.push([last + 1, offset]);
      first ??= offset;
      last = offset;
    }
    for (const [start, end] of this.#ahead.toReversed())
      if (end > this.next) finished.push([Math.max(start, this.next), end]);
    return { offset: first!, metadata: encode(first!, finished) };
  }
}
