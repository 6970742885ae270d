import { clock, Fifo } from "caravanserai/internal";
import type { Message } from "caravanserai/messages";
import type { Context } from "./context.ts";
import { NameMap } from "./name-map.ts";
import type { Recovery } from "./settings.ts";
import { RETAINED_TAG } from "./storage.ts";

interface Kept {
  readonly message: Message;
  readonly size: number;
  readonly time: number;
  readonly order: number;
}

interface Window {
  readonly kept: Fifo<Kept>;
  recovery: Recovery;
  bytes: number;
}

/** Topics' past: the retained message of each, on disk, and the recent ones that a recovery policy keeps, in memory. */
export class History {
  readonly #context: Pick<Context, "storage" | "settings">;
  readonly #retained = new NameMap<number>();
  /** The least recently used first. */
  readonly #windows = new NameMap<Window>();
  #windowBytes = 0;
  #order = 0;

  constructor(context: Pick<Context, "storage" | "settings">) {
    this.#context = context;
  }

  retainedTopics(): IterableIterator<string> {
    return this.#retained.keys();
  }

  /** Without bytes, it clears the topic's retained message. */
  retain(name: string, bytes: Buffer | undefined): void {
    this.#replace(name, bytes && this.#context.storage.store.add(RETAINED_TAG, bytes));
  }

  restore(record: number): void {
    const message = this.#context.storage.read(record);
    if (message) this.#replace(message.destination.name, record);
  }

  *retained(pattern: string): Generator<Message, void> {
    for (const [name, record] of this.#retained.matching(pattern)) {
      const message = this.#context.storage.read(record);
      if (!message || (message.expiration > 0 && message.expiration <= clock.now())) this.retain(name, undefined);
      else yield message;
    }
  }

  remember(message: Message, size: number, recovery: Recovery): void {
    const { name } = message.destination;
    const window = this.#windows.get(name) ?? { kept: new Fifo<Kept>(), recovery, bytes: 0 };
    this.#windows.delete(name);
    this.#windows.set(name, window);
    window.recovery = recovery;
    window.kept.push({ message, size, time: clock.monotonic(), order: this.#order++ });
    window.bytes += size;
    this.#windowBytes += size;
    this.#trim(window);
    while (this.#windowBytes > this.#context.settings.limits.memory / 2) {
      const [oldestName, oldest] = this.#windows.entries().next().value!;
      if (oldest.kept.length > 0) this.#shift(oldest);
      else this.#windows.delete(oldestName);
    }
  }

  recent(pattern: string): Message[] {
    const kept = this.#windows.matching(pattern).flatMap(([, window]) => this.#trim(window).kept.toArray());
    return kept.sort((a, b) => a.order - b.order).map(({ message }) => message);
  }

  forget(name: string): void {
    this.retain(name, undefined);
    this.#windowBytes -= this.#windows.get(name)?.bytes ?? 0;
    this.#windows.delete(name);
  }

  #replace(name: string, record: number | undefined): void {
    const earlier = this.#retained.get(name);
    if (earlier !== undefined) this.#context.storage.store.remove(earlier);
    if (record === undefined) this.#retained.delete(name);
    else this.#retained.set(name, record);
  }

  #trim(window: Window): Window {
    const { kept, recovery } = window;
    const earliest = clock.monotonic() - recovery.age;
    while (
      kept.length > 0 &&
      (kept.length > recovery.count || window.bytes > recovery.bytes || kept.peekFront()!.time < earliest)
    )
      this.#shift(window);
    return window;
  }

  #shift(window: Window): void {
    const { size } = window.kept.shift()!;
    window.bytes -= size;
    this.#windowBytes -= size;
  }
}
