import { budget, clock } from "caravanserai/internal";
import { bodySizeOf, createMessage, weighMessage, type Message } from "caravanserai/messages";
import type { Context } from "./context.ts";
import type { Entry } from "./entry.ts";
import type { History } from "./history.ts";
import type { Queue } from "./queue.ts";
import { megabytes, type Obstacle } from "./refusals.ts";
import { SHARED_BODY_TAG } from "./storage.ts";
import type { Topic } from "./topics.ts";

/** Below this, a copy for each subscription costs less than a shared body. */
const LEAST_SHARED_BYTES = 256;
/** Senders who do not wait for the disk get no further ahead of it than this. */
const MAX_UNFLUSHED_BYTES = 64 << 20;

interface Placement {
  readonly queue: Queue;
  readonly message: Message;
  readonly size: number;
  /** Present if it is to be stored. Neighbours with the same message have the same bytes. */
  readonly bytes: Buffer | undefined;
  entry: Entry | undefined;
}

type Needs = Pick<Context, "storage" | "settings">;

/** One stuck queue must not stop another that is keeping up, such as one for replies. */
function isKeepingUp({ depth, arriving, feed }: Queue): boolean {
  return depth + arriving === 0 && feed.attachments.length > 0;
}

/**
 * One send or one transaction. All that can fail happens while it is built; `write` then makes every change in one run,
 * which the journal keeps atomic; and `release` shows the messages to consumers once they are on disk.
 */
export class Plan {
  readonly #context: Needs;
  readonly #placements: Placement[] = [];
  #effects: (() => void)[] | undefined;
  #topic: Topic | undefined;
  #storeBytes = 0;
  #memoryBytes = 0;
  #lastEncoded: Placement | undefined;
  /** Its confirmation waits for a flush. */
  durable = false;
  routed = 0;

  constructor(context: Needs) {
    this.#context = context;
  }

  place(queue: Queue, sent: Message): void {
    const { ttl } = queue.settings;
    const deadline = ttl === undefined ? 0 : clock.now() + Math.max(ttl, 1);
    const sooner = deadline > 0 && !(sent.expiration > 0 && sent.expiration < deadline);
    const message = sooner ? createMessage(sent.destination, sent.body, { ...sent, expiration: deadline }) : sent;
    const previous = this.#placements.at(-1);
    this.routed++;
    if (queue.tag === 0 || !message.persistent || !this.#context.settings.persistent) {
      const size = previous?.message === message ? previous.size : weighMessage(message);
      if (!queue.subscription) this.#memoryBytes += size;
      this.#placements.push({ queue, message, size, bytes: undefined, entry: undefined });
      return;
    }
    const bytes = this.#lastEncoded?.message === message ? this.#lastEncoded.bytes! : this.encode(message, true);
    this.#lastEncoded = { queue, message, size: bytes.length, bytes, entry: undefined };
    this.#placements.push(this.#lastEncoded);
  }

  publish(topic: Topic, message: Message, history: History): void {
    const { recovery } = topic;
    if (this.#topic) this.also(() => countPublished(topic));
    else this.#topic = topic;
    if (recovery) this.also(() => history.remember(message, weighMessage(message), recovery));
    if (
      !message.retain &&
      !(message.properties.size > 0 && String(message.properties.get("ActiveMQ.Retain")) === "true")
    )
      return;
    const { body } = message;
    const empty = body.kind === "none" || ((body.kind === "text" || body.kind === "bytes") && body.data.length === 0);
    const bytes = empty ? undefined : this.encode(message, message.persistent);
    this.durable ||= message.persistent;
    this.also(() => history.retain(message.destination.name, bytes));
  }

  /** For a record that `also` will add. */
  encode(message: Message, durable: boolean): Buffer {
    const bytes = this.#context.storage.encoder.encode(message);
    this.#storeBytes += bytes.length;
    this.durable ||= durable;
    return bytes;
  }

  also(effect: () => void): void {
    this.#effects ??= [];
    this.#effects.push(effect);
  }

  /** Counts a message that the same transaction removes, so that moving one is possible at a limit. */
  frees(entry: Pick<Entry, "record" | "size">): void {
    if (entry.record === 0) this.#memoryBytes -= entry.size;
    else this.#storeBytes -= entry.size;
    this.durable ||= entry.record !== 0;
  }

  obstacle(): Obstacle | undefined {
    return this.#sizeObstacle() ?? this.#queueLimitObstacle() ?? this.#storeObstacle() ?? this.#memoryObstacle();
  }

  /** Whether any number of messages that go the same way would pass, up to so many bytes. */
  hasRoomFor(bytes: number): boolean {
    const { storage, settings } = this.#context;
    for (const { queue, bytes: stored } of this.#placements) {
      const { maxLength, maxBytes, overflow } = queue.settings;
      if ((maxLength ?? maxBytes) !== undefined && overflow !== "drop-oldest") return false;
      if (stored) {
        this.#storeBytes += bytes;
      } else if (!queue.subscription) {
        this.#memoryBytes += bytes;
        if (queue.memoryBytes + bytes > queue.policy.memoryLimit) return false;
      }
    }
    // A single send may pass a limit to a queue that is keeping up. Many may not.
    const { store, memory } = settings.limits;
    if (this.#storeBytes > 0 && storage.storedBytes + this.#storeBytes > store) return false;
    if (this.#memoryBytes > 0 && storage.queueBytes + storage.transactionBytes + this.#memoryBytes > memory)
      return false;
    return this.obstacle() === undefined;
  }

  write(): void {
    const { storage } = this.#context;
    const placements = this.#placements;
    let shared: Buffer | undefined;
    let body = 0;
    for (let index = 0; index < placements.length; index++) {
      const placement = placements[index]!;
      const { queue, message, size, bytes } = placement;
      queue.arriving++;
      if (bytes && bytes !== shared && size >= LEAST_SHARED_BYTES && placements[index + 1]?.bytes === bytes) {
        shared = bytes;
        body = storage.store.add(SHARED_BODY_TAG, bytes);
      }
      if (!bytes) placement.entry = storage.inMemory(message, size);
      else if (bytes === shared) placement.entry = storage.referring(queue.tag, message, body, size);
      else placement.entry = storage.stored(queue.tag, message, bytes);
    }
    this.#context.storage.queueBytes += Math.max(0, this.#memoryBytes);
    if (this.#topic) countPublished(this.#topic);
    if (this.#effects) for (const effect of this.#effects) effect();
    this.abandon();
  }

  /** Frees the encoded bytes, whether they were written or not. */
  abandon(): void {
    this.#context.storage.encoder.reset();
  }

  /** After a failed flush nobody gets the messages: their sender is told that they were refused. */
  release(flushed: boolean): void {
    this.#context.storage.queueBytes -= Math.max(0, this.#memoryBytes);
    for (const { queue, entry } of this.#placements) {
      queue.arriving--;
      if (flushed) queue.append(entry!);
      else this.#context.storage.drop(entry!);
    }
  }

  /** For the broker's own moves, and sends that were cleared beforehand, which no limit holds up. */
  commit(): void {
    this.write();
    this.#context.storage.store.flush((error) => this.release(!error));
  }

  #sizeObstacle(): Obstacle | undefined {
    const { store, memory } = this.#context.settings.limits;
    if (this.#storeBytes > store) {
      return { reason: `it is larger than the store's limit of ${megabytes(store)} (storeUsage)`, kind: "too large" };
    }
    if (this.#memoryBytes <= memory) return undefined;
    const reason = `it is not persistent, and larger than the ${megabytes(memory)} of memory (memoryUsage)`;
    return { reason, kind: "too large" };
  }

  #queueLimitObstacle(): Obstacle | undefined {
    let totals: Map<Queue, { count: number; bytes: number }> | undefined;
    for (const { queue, message } of this.#placements) {
      const { maxLength, maxBytes, overflow } = queue.settings;
      if ((maxLength ?? maxBytes) === undefined || overflow === "drop-oldest") continue;
      const { count, bytes } = totals?.get(queue) ?? { count: 0, bytes: 0 };
      totals ??= new Map();
      totals.set(queue, { count: count + 1, bytes: bytes + bodySizeOf(message) });
    }
    if (!totals) return undefined;
    let obstacle: Obstacle | undefined;
    for (const [queue, { count, bytes }] of totals) {
      const { maxLength = Infinity, maxBytes = Infinity } = queue.settings;
      const { name } = queue.destination;
      // A length of 0 closes the queue to every message, so it says nothing of this one.
      if ((maxLength > 0 && count > maxLength) || bytes > maxBytes) {
        return { reason: `it is more than the queue ${name} holds when empty`, kind: "too large" };
      }
      if (queue.isOverfull(queue.arriving + count, bytes)) {
        obstacle = { reason: `the queue ${name} is at its own limit`, kind: "full" };
      }
    }
    return obstacle;
  }

  #storeObstacle(): Obstacle | undefined {
    const { storage, settings } = this.#context;
    const { store } = storage;
    if (this.durable && store.unflushedBytes > Math.min(MAX_UNFLUSHED_BYTES, budget.limit)) {
      return { reason: "the disk is not keeping up", kind: "delay" };
    }
    if (this.#storeBytes <= 0) return undefined;
    const limit = settings.limits.store;
    if (storage.storedBytes + this.#storeBytes > limit && !this.#drainsStore()) {
      return { reason: `the store has reached its limit of ${megabytes(limit)} (storeUsage)`, kind: "wait" };
    }
    return store.hasRoom(this.#storeBytes) ? undefined : { reason: store.shortage, kind: "wait" };
  }

  #memoryObstacle(): Obstacle | undefined {
    const { storage, settings } = this.#context;
    const { memory } = settings.limits;
    const full = this.#memoryBytes > 0 && storage.queueBytes + storage.transactionBytes + this.#memoryBytes > memory;
    for (const { queue, size, bytes } of this.#placements) {
      if (queue.subscription || bytes) continue;
      if (full && !isKeepingUp(queue)) {
        const reason = `messages that are not persistent fill the ${megabytes(memory)} of memory (memoryUsage)`;
        return { reason, kind: "wait" };
      }
      const { memoryLimit } = queue.policy;
      if (queue.memoryBytes > 0 && queue.memoryBytes + size > memoryLimit) {
        const reason = `the queue ${queue.destination.name} has reached its memoryLimit of ${megabytes(memoryLimit)}`;
        return { reason, kind: "wait" };
      }
    }
    return undefined;
  }

  /**
   * A route that moves a backlog on acknowledges only after its send, so at the limit that send is the only way to make
   * room.
   */
  #drainsStore(): boolean {
    const stored = this.#placements.filter(({ bytes }) => bytes);
    return stored.length > 0 && stored.every(({ queue }) => isKeepingUp(queue));
  }
}

function countPublished(topic: Topic): void {
  topic.enqueued++;
  topic.updatedAt = clock.now();
}
