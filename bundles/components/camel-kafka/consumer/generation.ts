// A member's work on its share of the partitions, from one rebalance to the next.
import type { Consumer } from "@platformatic/kafka";
import { outageBackoff } from "caravanserai/delivery";
import { clock, Outage, type Timer } from "caravanserai/internal";
import type { Cluster } from "../cluster.ts";
import type { Driver } from "../driver.ts";
import { causeOf, hasKafkaError } from "../failures.ts";
import { Fetcher } from "./fetcher.ts";
import { Intake, type IntakeOwner } from "./intake.ts";
import { Offsets } from "./offsets.ts";
import { isSame, nameOf, Partition, type TopicPartition } from "./partition.ts";
import { Progress, type Position } from "./progress.ts";

const LOOK_EVERY_MS = 10;
const AFTER_FAILURE = { firstMs: 100, longestMs: 5000 };
const READ_UNCOMMITTED = 0;
/** The heartbeat learns of these too, and the driver then rejoins. */
const REJOINING = ["REBALANCE_IN_PROGRESS", "ILLEGAL_GENERATION", "UNKNOWN_MEMBER_ID"];

export interface GenerationOwner extends IntakeOwner {
  readonly driver: Driver;
  readonly client: Consumer;
  readonly cluster: Cluster;
  /** By name, the partitions that it has owned, as they were last. */
  readonly owned: Map<string, Partition>;
  /** Shows what keeps it from working, until it is cleared with nothing. */
  trouble(topic: string, error: unknown): void;
}

export class Generation {
  readonly intake: Intake;
  readonly #owner: GenerationOwner;
  readonly #offsets: Offsets;
  readonly #ending = new AbortController();
  #partitions: readonly Partition[] = [];
  #fetcher: Fetcher | undefined;
  #committing: Timer | undefined;

  constructor(owner: GenerationOwner, assigned: readonly TopicPartition[]) {
    this.#owner = owner;
    this.#offsets = new Offsets(owner.driver, owner.client);
    this.intake = new Intake(owner, () => this.#fetcher?.wake());
    if (assigned.length > 0) void this.#start(assigned);
  }

  /** Takes no further record, waits for those under way until the signal aborts, and commits. It never rejects. */
  async end(patience: AbortSignal): Promise<void> {
    const { settings, log, client } = this.#owner;
    this.#ending.abort();
    this.#committing?.cancel();
    this.intake.backlog.pause();
    void this.#fetcher?.stop().catch(() => undefined);
    const heartbeat = clock.every(settings.heartbeatIntervalMs, () => {
      this.#offsets.heartbeat().catch(() => undefined);
    });
    while (this.intake.underWay > 0 && !patience.aborted) await clock.sleep(LOOK_EVERY_MS);
    heartbeat.cancel();
    this.intake.close();
    try {
      await this.#offsets.commit(this.#partitions);
    } catch (error) {
      const text = "The last offsets of the group %s were not committed, so some records may be routed again: %s";
      log.warn(text, client.groupId, causeOf(error).message);
    }
  }

  async #start(assigned: readonly TopicPartition[]): Promise<void> {
    const { signal } = this.#ending;
    const backoff = outageBackoff(AFTER_FAILURE);
    while (!signal.aborted) {
      try {
        const committed = await this.#offsets.committed(assigned);
        const partitions = await Promise.all(assigned.map((which) => this.#open(which, committed.get(nameOf(which)))));
        if (!signal.aborted) await this.#consume(partitions);
        return this.#trouble("offsets", undefined);
      } catch (error) {
        this.#trouble("offsets", error);
        await clock.sleep(backoff.next(new Outage("offsets", error)), signal).catch(() => undefined);
      }
    }
  }

  async #open(which: TopicPartition, committed: Position | undefined): Promise<Partition> {
    const { owned, settings } = this.#owner;
    const before = owned.get(nameOf(which));
    // Nobody else has had it since, so what was finished after the last commit need not be done again.
    if (before && isSame(before.committed, committed))
      return new Partition(which, before.progress.position(), committed);
    const seekTo = before ? undefined : settings.seekTo;
    if (committed && !seekTo) return new Partition(which, committed, committed);
    const edge = seekTo
      ? ({ beginning: "earliest", end: "latest" } as const)[seekTo]
      : this.#resetEdge(which, "no offset");
    return new Partition(which, { offset: await this.#offsets.edge(which, edge), metadata: "" }, committed);
  }

  #resetEdge(which: TopicPartition, lack: string): "earliest" | "latest" {
    const { settings, client } = this.#owner;
    if (settings.autoOffsetReset !== "none") return settings.autoOffsetReset;
    throw new Error(`The group ${client.groupId} has ${lack} for ${nameOf(which)}, and autoOffsetReset is none.`);
  }

  async #consume(partitions: readonly Partition[]): Promise<void> {
    const { driver, client, cluster, settings, owned } = this.#owner;
    this.#partitions = partitions;
    for (const partition of partitions) owned.set(partition.name, partition);
    this.#committing = clock.every(settings.autoCommitIntervalMs, () => {
      void this.#commit();
    });
    this.#fetcher = new Fetcher({
      driver,
      client,
      cluster,
      settings,
      partitions,
      intake: this.intake,
      outOfRange: async (suspects) => {
        for (const partition of suspects) await this.#bringIntoRange(partition);
      },
      trouble: (topic, error) => this.#trouble(topic, error),
    });
    // A group that starts at the end must remember where that was, or a restart would skip what has come since.
    await this.#commit();
  }

  /** Records have been deleted by retention before they were read, or the log has been cut short or made anew. */
  async #bringIntoRange(partition: Partition): Promise<void> {
    const { next } = partition.progress;
    const earliest = await this.#offsets.edge(partition, "earliest");
    const latest = await this.#offsets.edge(partition, "latest", READ_UNCOMMITTED);
    if (next >= earliest && next <= latest) return;
    const offset = { earliest, latest }[this.#resetEdge(partition, `the offset ${next}, which is out of range,`)];
    const text = "%s holds the offsets %d to %d, and the group %s was at %d. It goes on at %d.";
    this.#owner.log.warn(text, partition.name, earliest, latest, this.#owner.client.groupId, next, offset);
    if (next < earliest) partition.progress.passTo(offset);
    else partition.progress = new Progress({ offset, metadata: "" });
  }

  async #commit(): Promise<void> {
    if (this.#offsets.committing) return;
    try {
      await this.#offsets.commit(this.#partitions);
      this.#trouble("commit", undefined);
    } catch (error) {
      if (!REJOINING.some((name) => hasKafkaError(error, name))) this.#trouble("commit", error);
    }
  }

  #trouble(topic: string, error: unknown): void {
    if (!this.#ending.signal.aborted) this.#owner.trouble(topic, error);
  }
}
