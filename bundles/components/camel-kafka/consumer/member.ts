// One member of a consumer group. It outlives a redeploy of its route, which therefore causes no rebalance.
import { createHash } from "node:crypto";
import type { ClusterMetadata, Consumer } from "@platformatic/kafka";
import type { Logger } from "caravanserai";
import { Reconnector } from "caravanserai/delivery";
import { clock, finishesWithin, type Timer } from "caravanserai/internal";
import type { Cluster } from "../cluster.ts";
import type { Driver } from "../driver.ts";
import { causeOf, outageOf, refusesLogin } from "../failures.ts";
import type { Settings } from "../options.ts";
import { assignEvenly, PROTOCOLS } from "./assignor.ts";
import { GOODBYE_MS, leaveGroup } from "./coordinator.ts";
import { Generation, type GenerationOwner } from "./generation.ts";
import type { Receiver } from "./intake.ts";
import { nameOf, type Partition } from "./partition.ts";

/** Of the time that a rebalance gives each member. The rest is for the commit and for joining. */
const SHARE_FOR_WORK = 0.9;

export interface Membership {
  readonly driver: Driver;
  readonly cluster: Cluster;
  readonly settings: Settings;
  readonly groupId: string;
  readonly subscription: readonly string[] | RegExp;
  readonly log: Logger;
}

export interface MemberReceiver extends Receiver {
  /** Nothing once all is well. */
  showOutage(reason: string | undefined): void;
}

function shapeOf({ topics }: ClusterMetadata): string {
  return [...topics]
    .map(([name, { id, partitionsCount }]) => `${name} ${id} ${partitionsCount}`)
    .toSorted()
    .join();
}

/** Runs the work with a signal that aborts after so long. */
async function withPatience(ms: number, work: (patience: AbortSignal) => Promise<void>): Promise<void> {
  const patience = new AbortController();
  const timer = clock.after(ms, () => patience.abort());
  await work(patience.signal).finally(() => timer.cancel());
}

export class Member implements GenerationOwner {
  readonly driver: Driver;
  readonly cluster: Cluster;
  readonly settings: Settings;
  readonly log: Logger;
  readonly client: Consumer;
  readonly owned = new Map<string, Partition>();
  receiver: MemberReceiver | undefined;
  readonly #subscription: readonly string[] | RegExp;
  readonly #troubles = new Map<string, string>();
  readonly #joining: Reconnector<Consumer>;
  readonly #watching: Timer;
  readonly #closing = new AbortController();
  #generation: Generation | undefined;
  #ended: Promise<void> = Promise.resolve();
  #lost: (cause: unknown) => void = () => undefined;
  /** The topics and their partitions, as they were at the last join. */
  #shape = "";
  #paused = true;

  constructor({ driver, cluster, settings, groupId, subscription, log }: Membership) {
    this.driver = driver;
    this.cluster = cluster;
    this.settings = settings;
    this.log = log;
    this.#subscription = subscription;
    this.client = new driver.Consumer({
      ...cluster.options,
      groupId,
      // The answer to a join comes when the slowest member has finished its work.
      requestTimeout: settings.maxPollIntervalMs + settings.requestTimeoutMs,
      sessionTimeout: settings.sessionTimeoutMs,
      rebalanceTimeout: settings.maxPollIntervalMs,
      heartbeatInterval: settings.heartbeatIntervalMs,
      heartbeatStallTimeout: settings.sessionTimeoutMs,
      leaveGroupTimeout: 0,
      isolationLevel: settings.isolationLevel === "read_committed" ? 1 : 0,
      protocols: PROTOCOLS,
      partitionAssigner: assignEvenly,
      protocolsMetadata: (_protocols, _topics, metadata) => this.#beforeJoin(metadata),
    });
    this.#listen();
    this.#joining = new Reconnector({
      subject: cluster.subject,
      log,
      connect: (lost) => this.#join(lost),
      disconnect: () => undefined,
      refusesLogin,
      changed: (joined, cause) => {
        if (!joined) void this.#endGeneration(0);
        this.trouble("membership", cause);
      },
    });
    this.#watching = clock.every(settings.metadataMaxAgeMs, () => {
      void this.#rejoinIfChanged();
    });
  }

  attach(receiver: MemberReceiver | undefined): void {
    this.receiver?.showOutage(undefined);
    this.pause();
    this.receiver = receiver;
    this.#showTroubles();
  }

  pause(): void {
    this.#paused = true;
    this.#generation?.intake.backlog.pause();
  }

  resume(): void {
    this.#paused = false;
    this.#generation?.intake.backlog.resume();
  }

  trouble(topic: string, error: unknown): void {
    if (error === undefined && !this.#troubles.delete(topic)) return;
    if (error !== undefined)
      this.#troubles.set(topic, outageOf(this.cluster.subject, error, "cannot be consumed from").message);
    this.#showTroubles();
  }

  async close(): Promise<void> {
    this.#joining.stop();
    this.#watching.cancel();
    this.#closing.abort();
    await finishesWithin(GOODBYE_MS, this.#endGeneration(0));
    const { groupId, memberId } = this.client;
    await this.client.close();
    if (!memberId) return;
    await leaveGroup(this.driver, this.cluster, groupId, memberId).catch((error: unknown) =>
      this.log.debug("The group %s was not told of leaving: %s", groupId, causeOf(error).message),
    );
  }

  #listen(): void {
    const { client } = this;
    client.on("consumer:group:join", () => this.#joined());
    client.on("consumer:heartbeat:error", ({ error }) => this.trouble("heartbeat", error));
    client.on("consumer:heartbeat:end", () => this.trouble("heartbeat", undefined));
    // By now the group has given the partitions to others.
    client.on("consumer:heartbeat:stalled", ({ lastError }) => {
      this.#lost(causeOf(lastError ?? new Error("The group's coordinator does not answer.")));
      // A heartbeat that hangs would keep every later request waiting behind it.
      for (const [, connection] of client.connections) connection.socket.destroy();
    });
    client.on("error", (error) => this.#lost(causeOf(error)));
  }

  async #join(lost: (cause: unknown) => void): Promise<Consumer> {
    const { client } = this;
    try {
      this.#subscribe(await this.#wantedTopics());
      await client.joinGroup({});
    } catch (error) {
      throw causeOf(error);
    }
    this.#lost = lost;
    return client;
  }

  async #wantedTopics(): Promise<readonly string[]> {
    const subscription = this.#subscription;
    if (!(subscription instanceof RegExp)) return subscription;
    const admin = new this.driver.Admin(this.cluster.options);
    const topics = await admin.listTopics().finally(() => admin.close());
    return topics.filter((topic) => subscription.test(topic));
  }

  #subscribe(topics: readonly string[]): void {
    this.client.topics.clear();
    this.client.topics.trackAll(...topics);
  }

  /**
   * The driver asks for this before each join, and has no other hook there. Work is finished and committed first, so
   * that a partition's next owner neither repeats nor overtakes it.
   */
  async #beforeJoin(metadata: ClusterMetadata): Promise<Buffer> {
    await this.#endGeneration(this.settings.maxPollIntervalMs * SHARE_FOR_WORK);
    this.#shape = shapeOf(metadata);
    // The coordinator starts a rebalance for any member whose data has changed.
    return createHash("sha256").update(this.#shape).digest();
  }

  #joined(): void {
    if (this.#closing.signal.aborted) return;
    void this.#endGeneration(0);
    const assigned = (this.client.assignments ?? []).flatMap(({ topic, partitions }) =>
      partitions.map((index) => ({ topic, index })),
    );
    const names = assigned.map(nameOf).join(", ") || "no partition";
    this.log.info("The group %s has given this consumer %s.", this.client.groupId, names);
    this.#troubles.clear();
    this.#showTroubles();
    this.#generation = new Generation(this, assigned);
    if (!this.#paused) this.resume();
  }

  #endGeneration(patienceMs: number): Promise<void> {
    const generation = this.#generation;
    this.#generation = undefined;
    if (generation)
      this.#ended = withPatience(patienceMs, (patience) =>
        generation.end(AbortSignal.any([patience, this.#closing.signal])),
      );
    return this.#ended;
  }

  /** Nobody tells a group of new partitions or topics. */
  async #rejoinIfChanged(): Promise<void> {
    const { client } = this;
    const generation = this.#generation;
    if (!generation) return;
    const topics = await this.#wantedTopics().catch(() => client.topics.current);
    const metadata = await client.metadata({ topics: [...topics], forceUpdate: true }).catch(() => undefined);
    if (!metadata || shapeOf(metadata) === this.#shape || generation !== this.#generation) return;
    this.#subscribe(topics);
    await client.joinGroup({}).catch((error: unknown) => this.#lost(causeOf(error)));
  }

  #showTroubles(): void {
    const [first] = this.#troubles.values();
    this.receiver?.showOutage(first);
  }
}
