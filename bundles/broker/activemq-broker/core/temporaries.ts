import { Problem } from "caravanserai";
import { formatDestination, type Destination } from "caravanserai/messages";
import type { Context } from "./context.ts";
import type { NewQueue, Queue } from "./queue.ts";

export interface Temporary {
  readonly destination: Destination;
  /** The connection that made it. */
  readonly owner: object;
  /** Absent for a topic. */
  readonly queue: Queue | undefined;
}

type Listener = (destination: Destination, exists: boolean) => void;

/** Destinations that end with the connection that made them. */
export class Temporaries {
  readonly #context: Pick<Context, "reporter">;
  readonly #newQueue: NewQueue;
  readonly #listeners = new Set<Listener>();
  readonly all = new Map<string, Temporary>();

  constructor(context: Pick<Context, "reporter">, newQueue: NewQueue) {
    this.#context = context;
    this.#newQueue = newQueue;
  }

  create(destination: Destination, owner: object): Temporary {
    const key = formatDestination(destination);
    let temporary = this.all.get(key);
    if (temporary && temporary.owner !== owner)
      throw new Problem("DESTINATION_IN_USE", { message: `${key} belongs to another connection.` });
    if (temporary) return temporary;
    temporary = {
      destination,
      owner,
      queue: destination.kind === "temp-queue" ? this.#newQueue(destination, 0) : undefined,
    };
    this.all.set(key, temporary);
    this.#tell(destination, true);
    return temporary;
  }

  existing(destination: Destination): Temporary {
    const key = formatDestination(destination);
    const temporary = this.all.get(key);
    if (!temporary)
      throw new Problem("DESTINATION_UNKNOWN", {
        message: `${key} does not exist: it was deleted, or its connection has ended.`,
      });
    return temporary;
  }

  ownedBy(destination: Destination, connection: object): Temporary {
    const temporary = this.existing(destination);
    if (temporary.owner === connection) return temporary;
    throw new Problem("ACCESS_DENIED", {
      message: `Only the connection that made ${formatDestination(destination)} may read or delete it.`,
    });
  }

  delete({ destination, queue }: Temporary): void {
    const key = formatDestination(destination);
    if (!this.all.delete(key)) return;
    queue?.destroy(() => new Problem("DESTINATION_UNKNOWN", { message: `${key} was deleted.` }));
    this.#tell(destination, false);
  }

  watch(listener: Listener): () => void {
    for (const { destination } of this.all.values()) listener(destination, true);
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  #tell(destination: Destination, exists: boolean): void {
    for (const listener of this.#listeners) this.#context.reporter.guard(() => listener(destination, exists));
  }
}
