import { Problem } from "caravanserai";
import { bodySizeOf, createMessage, weigh, type Message } from "caravanserai/messages";
import type { Entry } from "./entry.ts";
import type { Core } from "./core.ts";
import type { Queue } from "./queue.ts";
import { SHARED_BODY_TAG } from "./storage.ts";
import type { Topic } from "./topics.ts";

/** Below this, a copy for each subscription costs less than a shared body. */
const LEAST_SHARED_BYTES = 256;

interface Placement {
  readonly queue: Queue;
  readonly message: Message;
  readonly size: number;
  /** Present if it is to be stored. Neighbours with the same message have the same bytes. */
  readonly bytes: Buffer | undefined;
  entry: Entry | undefined;
}

export interface Obstacle {
  readonly reason: string;
  /** Waiting cannot help. */
  readonly final: boolean;
}

const megabytes = (bytes: number): string => `${Number((bytes / 2 ** 20).toPrecision(3))} MB`;

/** One stuck queue must not stop another that is keeping up, such as one for replies. */
function isKeepingUp({ depth, arriving, feed }: Queue): boolean {
  return depth + arriving === 0 && feed.attachments.length > 0;
}

/**
 * One send or one transaction. All that can fail happens while it is built; `write` then makes every change in one run, which the
 * journal keeps atomic; and `release` shows the messages to consumers once they are on disk.
 */
export class Plan {
  readonly #core: Core;
  readonly #placements: Placement[] = [];
  #effects: (() => void)[] | undefined;
  #topic: Topic | undefined;
  #storeBytes = 0;
  #memoryBytes = 0;
  #lastEncoded: Placement | undefined;
  /** Its confirmation waits for a flush. */
  durable = false;
  routed = 0;

  constructor(core: Core) {
    this.#core = core;
  }

  place(queue: Queue, sent: Message): void {
    const { ttl } = queue.settings;
    const deadline = ttl === undefined ? 0 : Date.now() + Math.max(ttl, 1);
    const sooner = deadline > 0 && !(sent.expiration > 0 && sent.expiration < deadline);
    const message = sooner ? createMessage(sent.destination, sent.body, { ...sent, expiration: deadline }) : sent;
    const previous = this.#placements.at(-1);
    this.routed++;
    if (queue.tag === 0 || !message.persistent || !this.#core.settings.persistent) {
      const size = previous?.message === message ? previous.size : weigh(message);
      if (!queue.subscription) this.#memoryBytes += size;
      this.#placements.push({ queue, message, size, bytes: undefined, entry: undefined });
      return;
    }
    const bytes = this.#lastEncoded?.message === message ? this.#lastEncoded.bytes! : this.encode(message, true);
    this.#lastEncoded = { queue, message, size: bytes.length, bytes, entry: undefined };
    this.#placements.push(this.#lastEncoded);
  }

  publish(topic: Topic, message: Message): void {
    const { history } = this.#core.topics;
    const { recovery } = topic;
    if (this.#topic) this.also(() => countPublished(topic));
    else this.#topic = topic;
    if (recovery) this.also(() => history.remember(message, weigh(message), recovery));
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
    const bytes = this.#core.storage.encoder.encode(message);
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
    const {
      settings: { limits },
      storage,
      memoryBytes,
      openTransactionBytes,
    } = this.#core;
    if (this.#storeBytes > 0) {
      if (
        storage.store.liveBytes - storage.store.mapBytes - storage.temporaryBytes + this.#storeBytes > limits.store &&
        !this.#drainsStore()
      ) {
        return {
          reason: `the store has reached its limit of ${megabytes(limits.store)} (storeUsage)`,
          final: this.#storeBytes > limits.store,
        };
      }
      if (!storage.store.hasRoom(this.#storeBytes)) return { reason: "the disk is full", final: false };
    }
    const overMemory = this.#memoryBytes > 0 && memoryBytes + openTransactionBytes + this.#memoryBytes > limits.memory;
    for (const { queue, message, size, bytes } of this.#placements) {
      if (queue.subscription) continue;
      const { name } = queue.destination;
      const { maxLength, maxBytes, overflow } = queue.settings;
      if (
        (maxLength ?? maxBytes) !== undefined &&
        overflow !== "drop-oldest" &&
        queue.isOverfull(queue.arriving + this.#countFor(queue), bodySizeOf(message))
      ) {
        return { reason: `the queue ${name} is at its own limit`, final: true };
      }
      if (bytes) continue;
      if (overMemory && !(isKeepingUp(queue) && this.#memoryBytes <= limits.memory)) {
        return {
          reason: `messages that are not persistent fill the ${megabytes(limits.memory)} of memory (memoryUsage)`,
          final: this.#memoryBytes > limits.memory,
        };
      }
      if (queue.memoryBytes > 0 && queue.memoryBytes + size > queue.policy.memoryLimit) {
        return {
          reason: `the queue ${name} has reached its memoryLimit of ${megabytes(queue.policy.memoryLimit)}`,
          final: false,
        };
      }
    }
    return undefined;
  }

  write(): void {
    const { storage } = this.#core;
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
      else
        placement.entry =
          bytes === shared
            ? storage.referring(queue.tag, message, body, size)
            : storage.stored(queue.tag, message, bytes);
    }
    this.#core.memoryBytes += Math.max(0, this.#memoryBytes);
    if (this.#topic) countPublished(this.#topic);
    if (this.#effects) for (const effect of this.#effects) effect();
    this.abandon();
  }

  /** Frees the encoded bytes, whether they were written or not. */
  abandon(): void {
    this.#core.storage.encoder.reset();
  }

  /** After a failed flush nobody gets the messages: their sender is told that they were refused. */
  release(flushed: boolean): void {
    this.#core.memoryBytes -= Math.max(0, this.#memoryBytes);
    for (const { queue, entry } of this.#placements) {
      queue.arriving--;
      if (flushed) queue.append(entry!);
      else this.#core.storage.drop(entry!);
    }
  }

  /** For the broker's own moves, which no limit holds up. */
  commit(): void {
    const core = this.#core;
    this.write();
    core.flush((error) => this.release(!error));
  }

  /** A route that moves a backlog on acknowledges only after its send, so at the limit that send is the only way to make room. */
  #drainsStore(): boolean {
    const stored = this.#placements.filter(({ bytes }) => bytes);
    return (
      stored.length > 0 &&
      stored.every(({ queue }) => isKeepingUp(queue)) &&
      this.#storeBytes <= this.#core.settings.limits.store
    );
  }

  #countFor(queue: Queue): number {
    return this.#placements.reduce((count, placement) => count + Number(placement.queue === queue), 0);
  }
}

export function brokerFull(reason: string): Problem {
  const hint = "Consume or purge messages, or raise the limit; then send it again.";
  return new Problem("BROKER_FULL", { message: `The broker cannot take the message: ${reason}.`, hint });
}

function countPublished(topic: Topic): void {
  topic.enqueued++;
  topic.updatedAt = Date.now();
}
