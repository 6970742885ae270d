// Keeps one fetch under way with each leader, for the partitions that have room for more.
import type { ClusterMetadata, ConnectionPool, Consumer, fetchV17 } from "@platformatic/kafka";
import { outageBackoff } from "caravanserai/delivery";
import { budget, clock, Outage } from "caravanserai/internal";
import type { Cluster } from "../cluster.ts";
import type { Driver } from "../driver.ts";
import { hasKafkaError, refusesLogin } from "../failures.ts";
import type { Settings } from "../options.ts";
import type { Intake } from "./intake.ts";
import { byTopic, type Partition } from "./partition.ts";

/** While some of a leader's partitions are full, a fetch for the others must end soon, to take those in again. */
const SHORT_WAIT_MS = 20;
/** A fetch grows when it is unpacked and its records become objects. */
const SHARE_OF_BUDGET = 1 / 32;
/** The attributes of a batch. */
const BROKERS_TIME = 0x08;
const CONTROL = 0x20;
/** Stands for a leader where none is known. */
const NO_LEADER = -1;
const AFTER_FAILURE = { firstMs: 100, longestMs: 5000 };

export interface Fetching {
  readonly driver: Driver;
  readonly client: Consumer;
  readonly cluster: Cluster;
  readonly settings: Settings;
  readonly partitions: readonly Partition[];
  readonly intake: Intake;
  /** One of these partitions does not hold the offset that it was asked for. */
  outOfRange(partitions: readonly Partition[]): Promise<void>;
  /** Nothing once it is over. */
  trouble(topic: string, error: unknown): void;
}

export class Fetcher {
  readonly #fetching: Fetching;
  /** Its own, since a broker answers a connection's requests in turn, and heartbeats must not wait behind a fetch. */
  readonly #connections: ConnectionPool;
  readonly #busyLeaders = new Set<number>();
  readonly #stopping = new AbortController();
  readonly #backoff = outageBackoff(AFTER_FAILURE);
  #wake: () => void = () => undefined;

  constructor(fetching: Fetching) {
    const { driver, cluster, settings } = fetching;
    const requestTimeout = settings.requestTimeoutMs + settings.fetchWaitMaxMs;
    this.#fetching = fetching;
    this.#connections = new driver.ConnectionPool(settings.clientId, { ...cluster.options, requestTimeout });
    void this.#run();
  }

  /** A partition may have room again. */
  wake(): void {
    this.#wake();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    this.wake();
    await this.#connections.close();
  }

  async #run(): Promise<void> {
    const { client, partitions, intake } = this.#fetching;
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      const woken = new Promise<void>((wake) => {
        this.#wake = wake;
      });
      await intake.room(signal);
      await this.#guarded("metadata", async () => {
        this.#startFetches(await client.metadata({ topics: [...new Set(partitions.map(({ topic }) => topic))] }));
      });
      await woken;
    }
  }

  #startFetches(metadata: ClusterMetadata): void {
    const { partitions, settings } = this.#fetching;
    const leaderOf = ({ topic, index }: Partition): number =>
      metadata.topics.get(topic)?.partitions[index]?.leader ?? NO_LEADER;
    for (const leader of new Set(partitions.map(leaderOf))) {
      const its = partitions.filter((partition) => leaderOf(partition) === leader);
      const wanted = its.filter(({ fetching, waiting }) => !fetching && waiting < settings.maxPollRecords);
      if (wanted.length === 0 || this.#busyLeaders.has(leader) || this.#stopping.signal.aborted) continue;
      const waitMs = Math.min(settings.fetchWaitMaxMs, wanted.length < its.length ? SHORT_WAIT_MS : Infinity);
      void this.#occupy(leader, wanted, () => this.#fetch(leader, wanted, metadata, waitMs));
    }
  }

  async #occupy(leader: number, partitions: readonly Partition[], fetch: () => Promise<void>): Promise<void> {
    this.#busyLeaders.add(leader);
    for (const partition of partitions) partition.fetching = true;
    await this.#guarded(`leader ${leader}`, fetch);
    for (const partition of partitions) partition.fetching = false;
    this.#busyLeaders.delete(leader);
    this.wake();
  }

  /** A failure is shown and waited out. */
  async #guarded(topic: string, work: () => Promise<void>): Promise<void> {
    const fetching = this.#fetching;
    const { signal } = this.#stopping;
    try {
      await work();
      if (topic !== "metadata") this.#backoff.reset();
      fetching.trouble(topic, undefined);
    } catch (error) {
      if (signal.aborted) return;
      fetching.trouble(topic, error);
      const outage = new Outage(topic, error, undefined, { refusedLogin: refusesLogin(error) });
      await clock.sleep(this.#backoff.next(outage), signal).catch(() => undefined);
      // The next round may not ask this broker, which would then be shown as unwell for ever.
      if (topic !== "metadata") fetching.trouble(topic, undefined);
      fetching.client.clearMetadata();
      this.wake();
    }
  }

  async #fetch(leader: number, wanted: readonly Partition[], metadata: ClusterMetadata, waitMs: number): Promise<void> {
    const fetching = this.#fetching;
    const { client, settings } = fetching;
    if (leader === NO_LEADER) throw new Error(`The partition ${wanted[0]!.name} has no leader.`);
    const idOf = (topic: string): string => metadata.topics.get(topic)!.id;
    const topics = byTopic(wanted, ({ index, progress }) => ({
      partition: index,
      fetchOffset: BigInt(progress.next),
      partitionMaxBytes: settings.maxPartitionFetchBytes,
      currentLeaderEpoch: -1,
      lastFetchedEpoch: -1,
    })).map(([topic, partitions]) => ({ topicId: idOf(topic), partitions }));
    let response: fetchV17.FetchResponse;
    try {
      response = await client.fetch({
        node: leader,
        topics,
        connectionPool: this.#connections,
        maxWaitTime: waitMs,
        minBytes: settings.fetchMinBytes,
        maxBytes: Math.min(settings.fetchMaxBytes, Math.ceil(budget.limit * SHARE_OF_BUDGET)),
      });
    } catch (error) {
      if (!hasKafkaError(error, "OFFSET_OUT_OF_RANGE") || this.#stopping.signal.aborted) throw error;
      return fetching.outOfRange(wanted);
    }
    if (this.#stopping.signal.aborted) return;
    for (const { topicId, partitions } of response.responses) {
      for (const answer of partitions) {
        const partition = wanted.find(({ topic, index }) => index === answer.partitionIndex && idOf(topic) === topicId);
        if (partition) this.#take(partition, answer);
      }
    }
  }

  #take(partition: Partition, { records: batches }: fetchV17.FetchResponsePartition): void {
    const { progress } = partition;
    for (const batch of batches ?? []) {
      const firstOffset = Number(batch.firstOffset);
      const firstTime = Number(batch.firstTimestamp);
      const brokersTime = batch.attributes & BROKERS_TIME ? Number(batch.maxTimestamp) : undefined;
      for (const record of batch.attributes & CONTROL ? [] : batch.records) {
        const offset = firstOffset + record.offsetDelta;
        const timestamp = brokersTime ?? firstTime + Number(record.timestampDelta);
        if (progress.begin(offset)) this.#fetching.intake.add(partition, offset, timestamp, record);
      }
      progress.passTo(firstOffset + batch.lastOffsetDelta + 1);
    }
  }
}
