import { Problem, type Logger, type Workload } from "caravanserai";
import type { DurableMap, Store } from "caravanserai/journal";
import type { Destination } from "caravanserai/messages";
import type { BrokerConfiguration } from "../api/configuration.ts";
import type {
  Broker,
  Confirm,
  Connection,
  ConnectionOptions,
  DeadLetterListener,
  DeadLetterRouter,
  TopicBinder,
} from "../api/session.ts";
import { Admin } from "./admin.ts";
import { Clock } from "./clock.ts";
import { BrokerConnection } from "./connection.ts";
import { DeadLetters } from "./dead-letters.ts";
import { Dispatcher } from "./dispatcher.ts";
import { Inquest } from "./inquest.ts";
import type { Queue } from "./queue.ts";
import { Queues } from "./queues.ts";
import { checkFormat, restore } from "./restore.ts";
import { Router } from "./router.ts";
import { Scheduler } from "./scheduler.ts";
import type { BrokerSettings } from "./settings.ts";
import { FIRST_QUEUE_TAG, Storage } from "./storage.ts";
import { Temporaries } from "./temporaries.ts";
import { Topics } from "./topics.ts";

const WARNING_GAP_MS = 10_000;

export interface Surroundings {
  readonly log: Pick<Logger, "warn" | "error">;
  /** Why sends are waiting, or `undefined` when none is. */
  blocked(reason: string | undefined): void;
}

/** The broker: its parts, and the state that they share. */
export class Core implements Broker {
  readonly #surroundings: Surroundings;
  readonly #byClientId = new Map<string, BrokerConnection>();
  readonly #watchers = new Set<(configuration: BrokerConfiguration) => unknown>();
  readonly #blocked = new Map<object, string>();
  readonly #warnedAt = new Map<string, number>();
  readonly #idPrefix = `ID:serai-${Math.random().toString(36).slice(2, 10)}-${Date.now()}-1`;
  #ids = 0;
  readonly fault = (error: unknown): void =>
    this.#surroundings.log.error(error, "Unexpected failure in the broker or one of its clients");
  readonly clock = new Clock(this.fault);
  readonly dispatcher = new Dispatcher(this.fault);
  readonly router = new Router(this);
  readonly scheduler = new Scheduler(this);
  readonly deadLetters = new DeadLetters(this);
  readonly temporaries = new Temporaries(this);
  readonly admin = new Admin(this);
  readonly connections = new Set<BrokerConnection>();
  readonly storage: Storage;
  readonly inquest: Inquest;
  readonly queues: Queues;
  readonly topics: Topics;
  settings: BrokerSettings;
  /** Numbers entries in their order of arrival. */
  sequence = 0;
  nextTag = FIRST_QUEUE_TAG;
  /** Of messages that only memory holds: in queues, in subscriptions and in transactions. */
  memoryBytes = 0;
  subscriberBytes = 0;
  openTransactionBytes = 0;
  closed = false;

  constructor(store: Store, settings: BrokerSettings, surroundings: Surroundings) {
    this.#surroundings = surroundings;
    this.settings = settings;
    this.storage = new Storage(store);
    checkFormat(store);
    this.inquest = new Inquest(this);
    this.queues = new Queues(this);
    this.topics = new Topics(this);
    restore(this);
    this.#adopt(settings);
  }

  get configuration(): BrokerConfiguration {
    return this.settings;
  }

  readonly workload: Workload = {
    busy: () =>
      this.dispatcher.running ||
      this.#allQueues().some(
        ({ arriving, inFlight, delayed, feed }) =>
          arriving + inFlight > 0 || (delayed > 0 && feed.attachments.length > 0),
      ),
    failed: () => this.deadLetters.failed,
    undelivered: () =>
      this.#allQueues().reduce(
        (count, { tag, depth, arriving }) => count + (tag === 0 ? 0 : depth + arriving),
        this.scheduler.size,
      ),
  };

  connect(options: ConnectionOptions): Connection {
    if (this.closed) throw new Problem("BROKER_CLOSED", { message: "The broker has stopped." });
    const { clientId } = options;
    const holder = clientId === undefined ? undefined : this.#byClientId.get(clientId);
    if (holder && !options.takeOver) {
      const where = holder.options.remoteAddress ?? holder.options.protocol;
      throw new Problem("CLIENT_ID_IN_USE", {
        message: `The client id "${clientId}" is in use by a connection from ${where}.`,
      });
    }
    holder?.evict(
      new Problem("CLIENT_ID_IN_USE", { message: `Another connection has taken over the client id "${clientId}".` }),
    );
    const connection = new BrokerConnection(this, options);
    this.connections.add(connection);
    if (clientId !== undefined) this.#byClientId.set(clientId, connection);
    return connection;
  }

  forget(connection: BrokerConnection): void {
    this.connections.delete(connection);
    if (connection.clientId !== undefined) this.#byClientId.delete(connection.clientId);
  }

  /** If a watcher refuses the settings, the earlier ones are back in force when this rejects. */
  async configure(settings: BrokerSettings): Promise<void> {
    const earlier = this.settings;
    this.settings = settings;
    try {
      for (const apply of [...this.#watchers]) await apply(settings);
    } catch (error) {
      this.#adopt(earlier);
      for (const apply of [...this.#watchers])
        await Promise.resolve()
          .then(() => apply(earlier))
          .catch(this.fault);
      throw error;
    }
    this.#adopt(settings);
  }

  async watchConfiguration(apply: (configuration: BrokerConfiguration) => unknown): Promise<() => void> {
    await apply(this.settings);
    this.#watchers.add(apply);
    return () => this.#watchers.delete(apply);
  }

  watchTemporaries(listener: (destination: Destination, exists: boolean) => void): () => void {
    return this.temporaries.watch(listener);
  }

  state<T>(name: string): DurableMap<T> {
    return this.storage.store.map(`state/${name}`);
  }

  flush(done: Confirm): void {
    this.storage.store.flush(done);
  }

  bindTopics(binder: TopicBinder): () => void {
    this.router.binders.add(binder);
    return () => this.router.binders.delete(binder);
  }

  onDeadLetter(listener: DeadLetterListener): () => void {
    this.deadLetters.listeners.add(listener);
    return () => this.deadLetters.listeners.delete(listener);
  }

  routeDeadLetters(router: DeadLetterRouter): () => void {
    this.deadLetters.routers.add(router);
    return () => this.deadLetters.routers.delete(router);
  }

  async close(): Promise<void> {
    this.closed = true;
    for (const connection of this.connections)
      connection.evict(new Problem("BROKER_CLOSED", { message: "The broker is stopping." }));
    this.clock.stop();
    this.inquest.end();
    await this.storage.store.close();
  }

  newId(): string {
    return `${this.#idPrefix}:${++this.#ids}`;
  }

  /** Calls a client's code, which must not be able to break off the broker's own work. */
  guard(action: () => unknown): void {
    try {
      action();
    } catch (error) {
      this.fault(error);
    }
  }

  later(action: () => unknown): void {
    queueMicrotask(() => this.guard(action));
  }

  warnRarely(topic: string, message: string): void {
    const now = Date.now();
    if (now - (this.#warnedAt.get(topic) ?? 0) < WARNING_GAP_MS) return;
    if (this.#warnedAt.size > 1000) this.#warnedAt.clear();
    this.#warnedAt.set(topic, now);
    this.#surroundings.log.warn("%s", message);
  }

  setBlocked(sender: object, reason: string | undefined): void {
    if (reason === undefined && !this.#blocked.delete(sender)) return;
    if (reason !== undefined) {
      this.#blocked.set(sender, reason);
      this.warnRarely(reason, `Sends are waiting because ${reason}.`);
    }
    this.#surroundings.blocked(this.#blocked.values().next().value);
  }

  #adopt(settings: BrokerSettings): void {
    this.settings = settings;
    for (const { kind, name } of settings.destinations) if (kind === "queue") this.queues.obtain(name);
    this.queues.configure();
    for (const { queue } of this.topics.subscriptions) queue.configure();
  }

  #allQueues(): Queue[] {
    const temporary = [...this.temporaries.all.values()].flatMap(({ queue }) => queue ?? []);
    return [...this.queues.byName.values(), ...temporary, ...[...this.topics.subscriptions].map(({ queue }) => queue)];
  }
}
