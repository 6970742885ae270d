export function isStream(value: unknown): value is AsyncIterable<unknown> {
  return typeof (value as AsyncIterable<unknown> | undefined)?.[Symbol.asyncIterator] === "function";
}

/** Stops waiting when the signal aborts, so that Ctrl-C frees the prompt even from a command that does not listen. */
export function unlessAborted<T>(work: T | Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    void Promise.resolve(work).then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

export async function* untilAborted<T>(items: AsyncIterable<T>, signal: AbortSignal): AsyncGenerator<T> {
  const iterator = items[Symbol.asyncIterator]();
  try {
    for (let next; !(next = await unlessAborted(iterator.next(), signal)).done; ) yield next.value;
  } finally {
    // Not awaited: a generator that is stuck in an await would never answer.
    void Promise.resolve(iterator.return?.()).catch(() => undefined);
  }
}

export async function* mapStream<T, U>(items: AsyncIterable<T> | Iterable<T>, convert: (item: T) => U): AsyncGenerator<U> {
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
