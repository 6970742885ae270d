import { Problem, type Workload } from "caravanserai";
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
import { BrokerConnection } from "./connection.ts";
import { createContext, type Context } from "./context.ts";
import { DeadLetters } from "./dead-letters.ts";
import { PoisonDetector } from "./poison-detector.ts";
import { Queue, type GiveUp } from "./queue.ts";
import { Queues } from "./queues.ts";
import type { Surroundings } from "./reporter.ts";
import { checkFormat, restore } from "./restore.ts";
import { Router } from "./router.ts";
import { Scheduler } from "./scheduler.ts";
import type { BrokerSettings } from "./settings.ts";
import { Temporaries } from "./temporaries.ts";
import { Topics } from "./topics.ts";

type Watcher = (configuration: BrokerConfiguration) => unknown;

function isBusy({ arriving, inFlight, delayed, feed }: Queue): boolean {
  return arriving + inFlight > 0 || (delayed > 0 && feed.attachments.length > 0);
}

/** The broker. It makes its parts in order, each from those before it. */
export class Core implements Broker {
  readonly #byClientId = new Map<string, Set<BrokerConnection>>();
  readonly #watchers = new Set<Watcher>();
  readonly context: Context;
  readonly poisonDetector: PoisonDetector;
  readonly queues: Queues;
  readonly topics: Topics;
  readonly temporaries: Temporaries;
  readonly router: Router;
  readonly scheduler: Scheduler;
  readonly deadLetters: DeadLetters;
  readonly connections = new Set<BrokerConnection>();
  readonly admin: Admin;
  closed = false;

  constructor(store: Store, settings: BrokerSettings, surroundings: Surroundings) {
    checkFormat(store);
    const context = createContext(store, settings, surroundings);
    // The one call from below to above: a queue gives up a message, which then has to be routed.
    const giveUp: GiveUp = (...letter) => this.deadLetters.add(...letter);
    const newQueue = (destination: Destination, tag: number): Queue => {
      if (tag !== 0) this.poisonDetector.begin();
      return new Queue(context, giveUp, destination, tag);
    };
    this.context = context;
    this.poisonDetector = new PoisonDetector(context);
    this.queues = new Queues(context, newQueue);
    this.topics = new Topics(context, newQueue, this.queues);
    this.temporaries = new Temporaries(context, newQueue);
    this.router = new Router(this);
    this.scheduler = new Scheduler(context, this.router);
    this.deadLetters = new DeadLetters(this);
    this.admin = new Admin(this);
    restore(this);
    this.#adopt(settings);
  }

  get configuration(): BrokerSettings {
    return this.context.settings;
  }

  readonly workload: Workload = {
    busy: () => this.context.dispatcher.running || this.#allQueues().some(isBusy),
    failed: () => this.deadLetters.failed,
    undelivered: () =>
      this.#allQueues()
        .filter(({ tag }) => tag !== 0)
        .reduce((count, { depth, arriving }) => count + depth + arriving, this.scheduler.size),
  };

  connect(options: ConnectionOptions): Connection {
    if (this.closed) throw new Problem("BROKER_CLOSED", { message: "The broker has stopped." });
    const { clientId } = options;
    if (clientId !== undefined) this.#freeClientId(clientId, options);
    const connection = new BrokerConnection(this, options);
    this.connections.add(connection);
    if (clientId !== undefined) this.#byClientId.set(clientId, new Set(this.#byClientId.get(clientId)).add(connection));
    return connection;
  }

  #freeClientId(clientId: string, { takeOver, sharesClientId }: ConnectionOptions): void {
    const holders = [...(this.#byClientId.get(clientId) ?? [])];
    const rivals = holders.filter(({ options }) => !(sharesClientId && options.sharesClientId));
    if (rivals[0] && !takeOver) {
      const where = rivals[0].options.remoteAddress ?? rivals[0].options.protocol;
      throw new Problem("CLIENT_ID_IN_USE", {
        message: `The client id "${clientId}" is in use by a connection from ${where}.`,
      });
    }
    const message = `Another connection has taken over the client id "${clientId}".`;
    for (const rival of rivals) rival.evict(new Problem("CLIENT_ID_IN_USE", { message }));
  }

  forget(connection: BrokerConnection): void {
    this.connections.delete(connection);
    if (connection.clientId === undefined) return;
    const holders = this.#byClientId.get(connection.clientId);
    if (holders?.delete(connection) && holders.size === 0) this.#byClientId.delete(connection.clientId);
  }

  /** If a watcher refuses the settings, the earlier ones are back in force when this rejects. */
  async configure(settings: BrokerSettings): Promise<void> {
    const earlier = this.context.settings;
    this.context.settings = settings;
    try {
      for (const apply of [...this.#watchers]) await apply(settings);
    } catch (error) {
      await this.#goBackTo(earlier);
      throw error;
    }
    this.#adopt(settings);
  }

  async watchConfiguration(apply: Watcher): Promise<() => void> {
    await apply(this.context.settings);
    this.#watchers.add(apply);
    return () => this.#watchers.delete(apply);
  }

  watchTemporaries(listener: (destination: Destination, exists: boolean) => void): () => void {
    return this.temporaries.watch(listener);
  }

  state<T>(name: string): DurableMap<T> {
    return this.context.storage.store.map(`state/${name}`);
  }

  flush(done: Confirm): void {
    this.context.storage.store.flush(done);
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
    const { deadlines, delays, storage } = this.context;
    this.closed = true;
    for (const connection of this.connections) {
      connection.evict(new Problem("BROKER_CLOSED", { message: "The broker is stopping." }));
    }
    deadlines.stop();
    delays.stop();
    this.poisonDetector.end();
    await storage.store.close();
  }

  async #goBackTo(earlier: BrokerSettings): Promise<void> {
    this.#adopt(earlier);
    for (const apply of [...this.#watchers]) {
      try {
        await apply(earlier);
      } catch (error) {
        this.context.reporter.fault(error);
      }
    }
  }

  #adopt(settings: BrokerSettings): void {
    this.context.settings = settings;
    for (const { kind, name } of settings.destinations) if (kind === "queue") this.queues.obtain(name);
    this.queues.configure();
    for (const { queue } of this.topics.subscriptions) queue.configure();
  }

  #allQueues(): Queue[] {
    const temporary = [...this.temporaries.all.values()].flatMap(({ queue }) => queue ?? []);
    return [...this.queues.byName.values(), ...temporary, ...[...this.topics.subscriptions].map(({ queue }) => queue)];
  }
}
