import { Progress, type Position } from "./progress.ts";

export interface TopicPartition {
  readonly topic: string;
  readonly index: number;
}

export function nameOf({ topic, index }: TopicPartition): string {
  return `${topic}-${index}`;
}

export function isSame(one: Position | undefined, other: Position | undefined): boolean {
  return one?.offset === other?.offset && one?.metadata === other?.metadata;
}

/** A partition that this consumer owns, from one rebalance to the next. */
export class Partition implements TopicPartition {
  readonly topic: string;
  readonly index: number;
  readonly name: string;
  progress: Progress;
  /** What the group has stored, as far as we know. */
  committed: Position | undefined;
  /** Its records that are fetched, and neither finished nor held by a step. */
  waiting = 0;
  fetching = false;

  constructor(which: TopicPartition, start: Position, committed: Position | undefined) {
    this.topic = which.topic;
    this.index = which.index;
    this.name = nameOf(which);
    this.progress = new Progress(start);
    this.committed = committed;
  }
}

/** Groups what belongs to partitions under their topics, as Kafka's requests do. */
export function byTopic<P extends TopicPartition, T>(
  partitions: Iterable<P>,
  make: (partition: P) => T,
): [string, T[]][] {
  const topics = new Map<string, T[]>();
  for (const partition of partitions) {
    const list = topics.get(partition.topic) ?? [];
    list.push(make(partition));
    topics.set(partition.topic, list);
  }
  return [...topics];
}
