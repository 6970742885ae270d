import { Problem } from "caravanserai";
import { didYouMean } from "caravanserai/internal";
import type { DurableMap } from "caravanserai/journal";
import { compileSelector, isWildcard, matchesName, queue as queueNamed, type Selector } from "caravanserai/messages";
import type { QueueSettings } from "../api/admin.ts";
import type { Context } from "./context.ts";
import type { Taker } from "./feed.ts";
import type { NewQueue, Queue } from "./queue.ts";
import type { VirtualTopic } from "./settings.ts";
import { virtualPart, VirtualQueues } from "./virtual-queues.ts";

const MAX_REMEMBERED_SELECTORS = 1000;

interface StoredQueue {
  readonly tag: number;
  readonly settings: QueueSettings;
  readonly paused: boolean;
  readonly createdAt: number;
  readonly selectors: readonly (string | undefined)[];
}

export interface QueueReader extends Taker<Queue> {
  attach(queue: Queue): void;
}

type Needs = Pick<Context, "storage" | "settings">;

/** The named queues, and what is stored about them. */
export class Queues {
  readonly #context: Needs;
  readonly #newQueue: NewQueue;
  readonly #stored: DurableMap<StoredQueue>;
  readonly #patternConsumers = new Set<QueueReader>();
  readonly byName = new Map<string, Queue>();
  virtual: VirtualQueues;
  /** Rises when a virtual topic's queue comes or goes, or the settings change. */
  version = 0;

  constructor(context: Needs, newQueue: NewQueue) {
    this.#context = context;
    this.#newQueue = newQueue;
    this.#stored = context.storage.store.map("queues");
    this.virtual = new VirtualQueues(context.settings.virtualTopics);
  }

  restore(): void {
    for (const [name, { tag, settings, paused, createdAt, selectors }] of this.#stored.entries()) {
      const queue = this.#add(name, tag, settings);
      queue.paused = paused;
      queue.createdAt = createdAt;
      queue.selectors = selectors.map((text) => compileSelector(text));
    }
  }

  existing(name: string): Queue {
    const queue = this.byName.get(name);
    if (queue) return queue;
    throw new Problem("DESTINATION_UNKNOWN", {
      message: `There is no queue "${name}".`,
      hint: didYouMean(name, this.byName.keys()) ?? "activemq:queues lists them.",
    });
  }

  obtain(name: string, settings: QueueSettings = {}): Queue {
    let queue = this.byName.get(name);
    if (queue) return queue;
    queue = this.#add(name, settings.durable === false ? 0 : this.#context.storage.nextTag++, settings);
    this.save(queue);
    return queue;
  }

  save({ destination, tag, settings, paused, createdAt, selectors, deleted }: Queue): void {
    if (tag !== 0 && !deleted)
      this.#stored.set(destination.name, {
        tag,
        settings,
        paused,
        createdAt,
        selectors: selectors.map((selector) => selector?.text),
      });
  }

  delete(queue: Queue): void {
    if (queue.deleted) return;
    const { name } = queue.destination;
    this.byName.delete(name);
    this.#stored.delete(name);
    if (this.virtual.delete(queue)) this.version++;
    queue.destroy(() => new Problem("DESTINATION_UNKNOWN", { message: `The queue "${name}" was deleted.` }));
  }

  /**
   * Whether a consumer's name stands for one queue. A virtual topic's consumer may have wildcards in its queue's own
   * name.
   */
  isLiteral(name: string): boolean {
    return !isWildcard(name) || this.byName.has(name) || this.#virtualTopicsOf(name).length > 0;
  }

  matching(pattern: string): Queue[] {
    return [...this.byName.values()].filter(({ destination }) => matchesName(pattern, destination.name));
  }

  consumeFrom(name: string, consumer: QueueReader): void {
    if (this.isLiteral(name)) {
      const queue = this.obtain(name);
      consumer.attach(queue);
      return this.#rememberSelector(queue, consumer.selector);
    }
    consumer.patterns.push(name);
    this.#patternConsumers.add(consumer);
    for (const queue of this.matching(name)) consumer.attach(queue);
  }

  forgetPatterns(consumer: QueueReader): void {
    this.#patternConsumers.delete(consumer);
  }

  configure(): void {
    this.version++;
    this.virtual = new VirtualQueues(this.#context.settings.virtualTopics);
    for (const queue of this.byName.values()) {
      this.virtual.add(queue);
      queue.configure();
      for (const { consumer } of queue.feed.attachments)
        if (consumer.patterns.length === 0) this.#rememberSelector(queue, consumer.selector);
    }
  }

  #virtualTopicsOf(name: string): VirtualTopic[] {
    return this.#context.settings.virtualTopics.filter((rule) => {
      const part = virtualPart(rule, name);
      return part !== undefined && (matchesName(rule.name, part) || matchesName(part, rule.name));
    });
  }

  /**
   * A new selector joins those remembered, but replaces them when it comes from the only consumer: that one has changed
   * its mind.
   */
  #rememberSelector(queue: Queue, selector: Selector | undefined): void {
    if (queue.selectors.some((known) => known?.text === selector?.text)) return;
    if (!this.#virtualTopicsOf(queue.destination.name).some(({ selectorAware }) => selectorAware)) {
      // What was remembered under earlier settings would be wrong if they came back.
      if (queue.selectors.splice(0).length > 0) this.save(queue);
      return;
    }
    queue.selectors =
      queue.feed.attachments.length === 1
        ? [selector]
        : [...queue.selectors.slice(1 - MAX_REMEMBERED_SELECTORS), selector];
    this.save(queue);
  }

  #add(name: string, tag: number, settings: QueueSettings): Queue {
    const queue = this.#newQueue(queueNamed(name), tag);
    queue.settings = settings;
    queue.configure();
    this.byName.set(name, queue);
    if (this.virtual.add(queue)) this.version++;
    for (const consumer of this.#patternConsumers) {
      if (consumer.patterns.some((pattern) => matchesName(pattern, name))) consumer.attach(queue);
    }
    return queue;
  }
}
