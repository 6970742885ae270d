import { runsSingletons } from "caravanserai/internal";
import { HandOverQueue, parkedHandOvers } from "./hand-overs.ts";
import type { RouteStore } from "./store.ts";

/** All stored hand-overs. */
export class HandOverQueues {
  readonly #store: RouteStore;
  readonly #queues = new Map<string, HandOverQueue>();

  constructor(store: RouteStore) {
    this.#store = store;
  }

  get busy(): boolean {
    return [...this.#queues.values()].some((queue) => queue.busy);
  }

  /** The messages that wait or are parked. The workers of a group see the same ones, so the first counts them. */
  get undelivered(): number {
    if (!runsSingletons) return 0;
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

  hear(name: string, id: number | undefined): void {
    this.#queues.get(name)?.hear(id);
  }

  /** What a worker that has gone had under way is free for any taker. */
  takeOverFromWorker(died: boolean): void {
    for (const queue of this.#queues.values()) queue.hear(undefined, died);
  }

  /** The queue of the same step in another bundle. None where that would be a guess between several. */
  successorOf(queue: HandOverQueue): HandOverQueue | undefined {
    const found = [...this.#queues.values()].filter((other) => other !== queue && other.succeeds(queue));
    return found.length === 1 ? found[0] : undefined;
  }

  /** For a queue that its bundle has given up. If a seda: consumer has moved, its messages go where new ones do. */
  followConsumer(name: string): void {
    const queue = this.named(name);
    const successor = /\/seda:[^/]*$/.test(name) ? this.successorOf(queue) : undefined;
    if (!successor) return;
    for (const id of queue.untaken()) queue.move(id, successor);
    const parked = parkedHandOvers(this.#store);
    const own = [...parked.keys()].filter((id) => parked.get(id)!.queue === name);
    for (const id of own) parked.set(id, { ...parked.get(id)!, queue: successor.name });
  }
}
