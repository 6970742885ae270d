// The hand-overs' part in the parked list: those that failed, and those whose bundle is gone.
import { Problem } from "caravanserai";
import type { Mending, ParkedContent, ParkedItem, ParkedSource } from "caravanserai/delivery";
import type { HandOverQueues } from "./hand-over-queues.ts";
import { parkedHandOvers, type HandOverQueue } from "./hand-overs.ts";
import type { RouteStore } from "./store.ts";
import { decodeMessage, encodeMessage } from "./stored-message.ts";

const OWNERLESS = "No installed bundle has the route that it was stored for.";

function originOf(queueName: string): string {
  return queueName.replace(/^\//, "");
}

export class ParkedHandOvers implements ParkedSource {
  readonly kind = "hand-over";
  readonly #store: RouteStore;
  readonly #queues: HandOverQueues;
  readonly #installed: () => readonly { readonly name: string }[];

  constructor(store: RouteStore, queues: HandOverQueues, installed: () => readonly { readonly name: string }[]) {
    this.#store = store;
    this.#queues = queues;
    this.#installed = installed;
  }

  *list(): Iterable<ParkedItem> {
    for (const [id, { queue, route, cause, parkedAt }] of parkedHandOvers(this.#store).entries())
      yield { id, name: `message ${id}`, origin: originOf(queue), route, cause, parkedAt };
    for (const queue of this.#ownerless()) {
      const origin = originOf(queue.name);
      for (const id of queue.untaken())
        yield { id: String(id), name: `message ${id}`, origin, cause: OWNERLESS, parkedAt: Math.floor(id / 1000) };
    }
  }

  content(id: string): ParkedContent | undefined {
    const failed = parkedHandOvers(this.#store).get(id)?.message;
    const message = failed ?? holderOf(id, this.#ownerless())?.read(Number(id));
    const x = message && decodeMessage(message);
    return x && { headers: x.headers.toObject(), body: x.body, fixed: failed ? undefined : OWNERLESS };
  }

  replay(ids: readonly string[]): Promise<void> {
    const parked = parkedHandOvers(this.#store);
    const ownerless = this.#ownerless();
    for (const id of ids) {
      const record = parked.get(id);
      if (record) {
        const own = this.#queues.named(record.queue);
        const queue = (this.#isOwnerless(own) && this.#queues.successorOf(own)) || own;
        queue.post(Number(id), record.message);
        parked.delete(id);
      } else {
        const holder = holderOf(id, ownerless);
        holder?.move(Number(id), this.#requireSuccessor(holder));
      }
    }
    return this.#store.flushed();
  }

  replayMended(id: string, { headers = {}, body }: Mending): Promise<void> {
    const parked = parkedHandOvers(this.#store);
    const record = parked.get(id)!;
    const x = decodeMessage(record.message);
    if (body !== undefined) x.body = body;
    for (const [name, value] of Object.entries(headers)) x.headers.set(name, value);
    parked.set(id, { ...record, message: encodeMessage(x) });
    return this.replay([id]);
  }

  discard(ids: readonly string[]): Promise<void> {
    const ownerless = this.#ownerless();
    for (const id of ids) {
      parkedHandOvers(this.#store).delete(id);
      holderOf(id, ownerless)?.delete(Number(id));
    }
    return this.#store.flushed();
  }

  /** Those of a bundle that is only stopped are not parked: they go on when it starts. */
  #isOwnerless(queue: HandOverQueue): boolean {
    if (this.#store.neighbours.consume(originOf(queue.name))) return false;
    return !queue.hasTaker && !this.#installed().some(({ name }) => queue.name.startsWith(`${name}/`));
  }

  #ownerless(): HandOverQueue[] {
    const all = Array.from(this.#store.names("hand-over").keys(), (name) => this.#queues.named(name));
    return all.filter((queue) => queue.size > 0 && this.#isOwnerless(queue));
  }

  #requireSuccessor(queue: HandOverQueue): HandOverQueue {
    const successor = this.#queues.successorOf(queue);
    if (successor) return successor;
    const message = `No running route takes the messages of ${originOf(queue.name)}, so they stay parked.`;
    throw new Problem("PARKED_NOT_REPLAYED", { message, hint: "Deploy that route, in one file, and replay again." });
  }
}

function holderOf(id: string, queues: readonly HandOverQueue[]): HandOverQueue | undefined {
  return queues.find((queue) => queue.read(Number(id)) !== undefined);
}
