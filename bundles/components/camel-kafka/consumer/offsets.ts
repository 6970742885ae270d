// Reads and commits a group's offsets. The driver's own calls leave out the metadata, and rejoin the group by themselves.
import type { Consumer } from "@platformatic/kafka";
import { Mutex } from "caravanserai/internal";
import type { Driver } from "../driver.ts";
import { coordinatorOf } from "./coordinator.ts";
import { byTopic, isSame, nameOf, type Partition, type TopicPartition } from "./partition.ts";
import type { Position } from "./progress.ts";

const TIMESTAMPS = { earliest: -2n, latest: -1n };

/** It speaks for one generation of the group, so the coordinator refuses its commits once there is another. */
export class Offsets {
  readonly #driver: Driver;
  readonly #client: Consumer;
  readonly #generation: number;
  readonly #memberId: string;
  readonly #commits = new Mutex();

  constructor(driver: Driver, client: Consumer) {
    this.#driver = driver;
    this.#client = client;
    this.#generation = client.generationId;
    this.#memberId = client.memberId!;
  }

  get committing(): boolean {
    return this.#commits.busy;
  }

  /** By the partition's name. Those that the group has never committed are missing. */
  async committed(partitions: readonly TopicPartition[]): Promise<Map<string, Position>> {
    const topics = byTopic(partitions, ({ index }) => index).map(([name, partitionIndexes]) => ({
      name,
      partitionIndexes,
    }));
    const group = { groupId: this.#client.groupId, memberEpoch: -1, topics };
    const { groups } = await this.#driver.offsetFetchV8.api.async(await coordinatorOf(this.#client), [group], true);
    const positions = new Map<string, Position>();
    for (const { name: topic, partitions: answers } of groups[0]!.topics) {
      for (const { partitionIndex: index, committedOffset, metadata } of answers) {
        const position = { offset: Number(committedOffset), metadata: metadata ?? "" };
        if (position.offset >= 0) positions.set(nameOf({ topic, index }), position);
      }
    }
    return positions;
  }

  /** The offset of the partition's first record, or the one after its last. */
  async edge({ topic, index }: TopicPartition, which: "earliest" | "latest", isolationLevel?: number): Promise<number> {
    const request = { topics: [topic], partitions: { [topic]: [index] }, timestamp: TIMESTAMPS[which], isolationLevel };
    const offsets = await this.#client.listOffsets(request);
    return Number(offsets.get(topic)![index]);
  }

  /** Commits those that have moved. */
  commit(partitions: readonly Partition[]): Promise<void> {
    return this.#commits.run(async () => {
      const positions = new Map(partitions.map((partition) => [partition, partition.progress.position()]));
      const moved = partitions.filter((partition) => !isSame(positions.get(partition), partition.committed));
      if (moved.length === 0) return;
      const topics = byTopic(moved, (partition) => ({
        partitionIndex: partition.index,
        committedOffset: BigInt(positions.get(partition)!.offset),
        committedLeaderEpoch: -1,
        committedMetadata: positions.get(partition)!.metadata,
      })).map(([name, offsets]) => ({ name, partitions: offsets }));
      const { groupId } = this.#client;
      const coordinator = await coordinatorOf(this.#client);
      await this.#driver.offsetCommitV8.api.async(coordinator, groupId, this.#generation, this.#memberId, null, topics);
      for (const partition of moved) partition.committed = positions.get(partition);
    });
  }

  /** Keeps the session alive while the driver, which is about to rejoin, sends no heartbeats. */
  async heartbeat(): Promise<void> {
    const coordinator = await coordinatorOf(this.#client);
    await this.#driver.heartbeatV4.api.async(coordinator, this.#client.groupId, this.#generation, this.#memberId, null);
  }
}
