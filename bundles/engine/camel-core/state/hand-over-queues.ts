import type { ParkedContent, ParkedItem, ParkedSource } from "caravanserai/delivery";
import { HandOverQueue, parkedHandOvers } from "./hand-overs.ts";
import type { RouteStore } from "./store.ts";
import { decodeMessage } from "./stored-message.ts";

/** All stored hand-overs, and the parked ones' part in the parked list. */
export class HandOverQueues implements ParkedSource {
  readonly kind = "hand-over";
  readonly #store: RouteStore;
  readonly #queues = new Map<string, HandOverQueue>();

  constructor(store: RouteStore) {
    this.#store = store;
  }

  get busy(): boolean {
    return [...this.#queues.values()].some((queue) => queue.busy);
  }

  /** The messages that wait or are parked. */
  get undelivered(): number {
    const waiting = [...this.#queues.values()].reduce((sum, queue) => sum + queue.size, 0);
    return this.#queues.size === 0 ? 0 : waiting + parkedHandOvers(this.#store).size;
  }

  named(name: string): HandOverQueue {
    let queue = this.#queues.get(name);
    if (!queue) {
      queue = new HandOverQueue(this.#store, name);
      this.#queues.set(name, queue);
    }
    return queue;
  }

  *list(): Iterable<ParkedItem> {
    for (const [id, { queue, route, cause, parkedAt }] of parkedHandOvers(this.#store).entries())
      yield { id, name: `message ${id}`, origin: queue.replace(/^\//, ""), route, cause, parkedAt };
  }

  content(id: string): ParkedContent | undefined {
    const parked = parkedHandOvers(this.#store).get(id);
    const x = parked && decodeMessage(parked.message);
    return x && { headers: x.headers.toObject(), body: x.body };
  }

  replay(ids: readonly string[]): Promise<void> {
    const parked = parkedHandOvers(this.#store);
    for (const id of ids) {
      const record = parked.get(id);
      if (!record) continue;
      const queue = this.named(record.queue);
      queue.write(Number(id), record.message);
      parked.delete(id);
      queue.enqueue(Number(id));
    }
    return this.#store.flushed();
  }

  discard(ids: readonly string[]): Promise<void> {
    for (const id of ids) parkedHandOvers(this.#store).delete(id);
    return this.#store.flushed();
  }
}
