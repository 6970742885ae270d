export function isStream(value: unknown): value is AsyncIterable<unknown> {
  return typeof (value as AsyncIterable<unknown> | undefined)?.[Symbol.asyncIterator] === "function";
}

/** Stops waiting when the signal aborts, so that Ctrl-C frees the prompt even from a command that does not listen. */
export function unlessAborted<T>(work: T | Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    void Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => signal.removeEventListener("abort", abort));
  });
}

/** `unlessAborted` for each item, with one listener for them all. */
export async function* untilAborted<T>(items: AsyncIterable<T>, signal: AbortSignal): AsyncGenerator<T> {
  const iterator = items[Symbol.asyncIterator]();
  let interrupt: ((reason: unknown) => void) | undefined;
  const abort = (): void => interrupt?.(signal.reason);
  const next = (): Promise<IteratorResult<T>> =>
    new Promise((resolve, reject) => {
      signal.throwIfAborted();
      interrupt = reject;
      Promise.resolve(iterator.next()).then(resolve, reject);
    });
  signal.addEventListener("abort", abort);
  try {
    for (let item = await next(); !item.done; item = await next()) yield item.value;
  } finally {
    signal.removeEventListener("abort", abort);
    // Not awaited: a generator that is stuck in an await would never answer.
    void Promise.resolve(iterator.return?.()).catch(() => undefined);
  }
}

export async function* mapStream<T, U>(
  items: AsyncIterable<T> | Iterable<T>,
  convert: (item: T) => U,
): AsyncGenerator<U> {
  for await (const item of items) yield convert(item);
}

export async function* linesOf(blocks: AsyncIterable<string>): AsyncGenerator<string> {
  for await (const block of blocks) yield* block.split(/\r?\n/);
}

export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}

const BATCH_LENGTH = 65_536;

/**
 * Gathers the text of one turn of the event loop into one write, so that a long output does not cost a system call a
 * line.
 */
export class BatchingWriter {
  readonly #write: (text: string) => unknown;
  #pending = "";
  #unwritten = 0;
  #written: Promise<unknown> = Promise.resolve();

  constructor(write: (text: string) => unknown) {
    this.#write = write;
  }

  /** Returns a promise when the producer should wait for the reader. */
  add(text: string): Promise<unknown> | undefined {
    if (this.#pending === "")
      setImmediate(() => {
        this.flush().catch(() => undefined);
      });
    this.#pending += text;
    this.#unwritten += text.length;
    return this.#unwritten < BATCH_LENGTH ? undefined : this.flush();
  }

  /** Resolves when all is written. Once a write has failed, every flush rejects. */
  flush(): Promise<unknown> {
    const text = this.#pending;
    this.#pending = "";
    if (text === "") return this.#written;
    // Chained, not under a mutex: nothing more may be written after a write has failed.
    this.#written = this.#written.then(async () => {
      await this.#write(text);
      this.#unwritten -= text.length;
    });
    return this.#written;
  }
}
