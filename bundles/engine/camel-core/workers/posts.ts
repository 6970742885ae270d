// A message for a step that runs in another process is stored as a hand-over, and that process works it off.
import { clock } from "caravanserai/internal";
import type { Participant } from "caravanserai/routes";
import type { RouteExchange } from "../runtime/exchange.ts";
import type { Wait } from "../runtime/flow.ts";
import type { RouteTransaction } from "../runtime/transaction.ts";
import type { Unit } from "../runtime/unit.ts";
import type { HandOverQueue } from "../state/hand-overs.ts";
import type { RouteStore } from "../state/store.ts";

/** Past this, as in a very large split, a unit's messages are written before it commits. */
const MOST_PENDING_BYTES = 4 << 20;

interface Post {
  readonly queue: HandOverQueue;
  readonly message: Buffer;
  readonly transaction: RouteTransaction | undefined;
}

/** They are written with the source's acknowledgement, so each counts once. */
class PendingPosts implements Participant {
  posts: Post[] = [];
  bytes = 0;
  readonly #unit: Unit;
  readonly #store: RouteStore;

  constructor(unit: Unit, store: RouteStore) {
    this.#unit = unit;
    this.#store = store;
  }

  prepare(): void {
    this.#store.requireRoom(this.bytes);
  }

  commit(): void {
    for (const { queue, message, transaction } of this.posts)
      if (!transaction?.rolledBack) queue.post(this.#store.stamp(clock.now()), message);
    this.#unit.wrote();
    this.posts = [];
    this.bytes = 0;
  }

  /** A source that cannot deliver again has only this copy, so it is kept even if the rest of its work fails. */
  rollback(): void {
    if (!this.#unit.redelivers) this.commit();
  }
}

function keepPaceWithDisk(store: RouteStore): Wait {
  return store.congested ? store.flushed() : undefined;
}

export function postAtCommit(x: RouteExchange, message: Buffer, queue: HandOverQueue, store: RouteStore): Wait {
  const { unit } = x;
  unit.throwIfAborted();
  const pending = unit.enlist(PendingPosts, () => new PendingPosts(unit, store), "journal");
  pending.posts.push({ queue, message, transaction: x.transaction });
  pending.bytes += message.length;
  unit.handsOn = true;
  unit.acted = true;
  if (pending.bytes < MOST_PENDING_BYTES) return undefined;
  pending.prepare();
  pending.commit();
  return keepPaceWithDisk(store);
}

/** For a copy that starts at once, whatever becomes of its sender. */
export function postNow(x: RouteExchange, message: Buffer, queue: HandOverQueue, store: RouteStore): Wait {
  x.unit.throwIfAborted();
  store.requireRoom(message.length);
  queue.post(store.stamp(clock.now()), message);
  x.unit.wrote();
  return keepPaceWithDisk(store);
}
