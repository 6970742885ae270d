// Messages that write to one folder, or append to one file, share its flushes.
import type { Exchange, Participant } from "caravanserai/routes";
import { classify, ifMissing, type Store } from "./store.ts";

interface Flushing {
  readonly underWay: Promise<void>;
  /** For those who wrote after that one had begun. */
  next?: Promise<void>;
}

const flushing = new Map<string, Flushing>();

function flushShared(store: Store, path: string): Promise<void> {
  const label = store.prefix + path;
  const begin = (): Promise<void> => {
    const underWay = store
      .flush(path)
      .catch(ifMissing)
      .catch((error: unknown) => Promise.reject(classify(error, label)))
      .finally(() => {
        if (!flushing.get(label)?.next) flushing.delete(label);
      });
    flushing.set(label, { underWay });
    return underWay;
  };
  const current = flushing.get(label);
  if (!current) return begin();
  // The kernel reports a failed write once, so a failure also counts for what was written meanwhile.
  current.next ??= current.underWay.then(begin, (error: unknown) => {
    flushing.delete(label);
    throw error;
  });
  return current.next;
}

/** Flushes each path once, at the commit, so that a split into a million appends pays for one flush. */
class Unflushed implements Participant {
  readonly onlyFlushes = true;
  readonly #paths = new Map<string, () => Promise<void>>();

  add(store: Store, path: string): void {
    this.#paths.set(store.prefix + path, () => flushShared(store, path));
  }

  async commit(): Promise<void> {
    for (const [label, flush] of this.#paths) {
      this.#paths.delete(label);
      await flush();
    }
  }
}

export function flushAtCommit(x: Exchange, store: Store, path: string): void {
  (x.transaction ?? x.unit).enlist(Unflushed, () => new Unflushed()).add(store, path);
}

/** Does not wait for the commit to flush what the message has written so far. */
export function flushWritten(x: Exchange): Promise<void> {
  return (x.transaction ?? x.unit).enlist(Unflushed, () => new Unflushed()).commit();
}
