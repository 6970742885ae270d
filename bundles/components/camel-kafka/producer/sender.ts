// Gathers the records of many exchanges into batches, sends one batch at a time, and tells each record's own fate.
import { setImmediate as nextTurn } from "node:timers/promises";
import type { ClusterTopicMetadata, ProduceResult, Producer } from "@platformatic/kafka";
import { Problem } from "caravanserai";
import { Fifo, permanent, type Outage } from "caravanserai/internal";
import type { Cluster } from "../cluster.ts";
import type { Driver } from "../driver.ts";
import { causeOf, outageOf, partsOf } from "../failures.ts";
import type { Settings } from "../options.ts";
import { answersOf, placeOf, type Answer } from "./answers.ts";
import type { OutgoingRecord } from "./records.ts";

/** The most that Kafka's format adds to a batch, a record and a header. */
const BATCH_BYTES = 61;
const RECORD_BYTES = 36;
const HEADER_BYTES = 10;
/** Refusals that come from a record, not from the broker's state. Each fails its partition's whole part of a batch. */
const RECORD_FAULTS = new Set(["MESSAGE_TOO_LARGE", "RECORD_LIST_TOO_LARGE", "INVALID_RECORD", "INVALID_TIMESTAMP"]);

export interface Stored {
  readonly topic: string;
  readonly partition: number;
  /** -1 with `requestRequiredAcks=0`. */
  readonly offset: number;
}

/** One call of `send`. */
interface Call {
  readonly stored: Stored[];
  /** The message chose the topic. */
  readonly computed: boolean;
  unanswered: number;
  failed: boolean;
  resolve(stored: Stored[]): void;
  reject(error: unknown): void;
}

interface Queued {
  readonly record: OutgoingRecord;
  readonly bytes: number;
  readonly call: Call;
  readonly index: number;
  partition: number;
}

function sizeOf({ key, value, headers }: OutgoingRecord): number {
  let bytes = RECORD_BYTES + (key?.length ?? 0) + (value?.length ?? 0);
  if (headers) for (const [name, content] of headers) bytes += HEADER_BYTES + name.length + content.length;
  return bytes;
}

function refusal(message: string, hint?: string): Problem {
  return permanent(new Problem("KAFKA_RECORD_INVALID", { message, hint }));
}

function fail({ call }: Queued, error: unknown): void {
  call.failed = true;
  call.reject(error);
}

function groupBy(batch: readonly Queued[], nameOf: (queued: Queued) => string): Map<string, Queued[]> {
  const groups = new Map<string, Queued[]>();
  for (const queued of batch) {
    const name = nameOf(queued);
    const group = groups.get(name);
    if (group) group.push(queued);
    else groups.set(name, [queued]);
  }
  return groups;
}

export class Sender {
  readonly #driver: Driver;
  readonly #cluster: Cluster;
  readonly #settings: Settings;
  readonly #client: Producer;
  readonly #acks: number;
  readonly #queue = new Fifo<Queued>();
  #sending = false;
  #batches = 0;

  constructor(driver: Driver, cluster: Cluster, settings: Settings) {
    this.#driver = driver;
    this.#cluster = cluster;
    this.#settings = settings;
    this.#acks = settings.requestRequiredAcks === "all" ? -1 : Number(settings.requestRequiredAcks);
    this.#client = new driver.Producer({
      ...cluster.options,
      timeout: settings.requestTimeoutMs,
      idempotent: settings.enableIdempotence && this.#acks === -1,
      compression: settings.compressionCodec,
    });
  }

  checkSizes(records: readonly OutgoingRecord[]): void {
    for (const record of records) {
      const bytes = BATCH_BYTES + sizeOf(record);
      if (bytes > this.#settings.maxRequestSize)
        throw refusal(
          `A record for ${record.topic} has ${bytes} bytes, and maxRequestSize is ${this.#settings.maxRequestSize}.`,
          "Split the message, or raise that option and the topic's max.message.bytes.",
        );
    }
  }

  /** Resolves once the brokers have all of them. After one has failed, those that have not left yet are dropped. */
  send(records: readonly OutgoingRecord[], computed = false): Promise<Stored[]> {
    return new Promise((resolve, reject) => {
      this.checkSizes(records);
      if (records.length === 0) return resolve([]);
      const call: Call = { stored: [], computed, unanswered: records.length, failed: false, resolve, reject };
      records.forEach((record, index) =>
        this.#queue.push({ record, bytes: sizeOf(record), call, index, partition: 0 }),
      );
      if (!this.#sending) void this.#sendAll();
    });
  }

  close(): Promise<void> {
    return this.#client.close();
  }

  async #sendAll(): Promise<void> {
    this.#sending = true;
    // The exchanges that the last answer has set free join the next batch.
    for (await nextTurn(); !this.#queue.isEmpty(); await nextTurn()) {
      const batch = this.#nextBatch();
      try {
        await this.#choosePartitions(batch);
        await this.#transmit(batch);
      } catch (error) {
        for (const queued of batch) fail(queued, error);
      }
    }
    this.#sending = false;
  }

  #nextBatch(): Queued[] {
    const batch: Queued[] = [];
    let room = this.#settings.maxRequestSize - BATCH_BYTES;
    while (!this.#queue.isEmpty() && this.#queue.peekFront()!.bytes <= room) {
      const queued = this.#queue.shift()!;
      room -= queued.bytes;
      if (!queued.call.failed) batch.push(queued);
    }
    this.#batches++;
    return batch;
  }

  /** Each topic is asked for alone, so that one which is missing or forbidden fails no other's records. */
  async #choosePartitions(batch: readonly Queued[]): Promise<void> {
    const topics = [...groupBy(batch, ({ record }) => record.topic)].map(async ([name, records]) => {
      try {
        const topic = await this.#describe(name, false);
        // A partition may have been added since.
        const isShort = records.some(({ record }) => (record.partition ?? 0) >= topic.partitionsCount);
        this.#spread(records, isShort ? await this.#describe(name, true) : topic);
      } catch (error) {
        for (const queued of records) fail(queued, this.#outage(error, queued));
      }
    });
    await Promise.all(topics);
  }

  async #describe(topic: string, forceUpdate: boolean): Promise<ClusterTopicMetadata> {
    const { topics } = await this.#client.metadata({ topics: [topic], forceUpdate });
    return topics.get(topic)!;
  }

  #spread(records: readonly Queued[], { partitions, partitionsCount }: ClusterTopicMetadata): void {
    // As with Java's client, the records without a key share one partition for each batch, and one that has a leader.
    const led = partitions.flatMap(({ leader }, index) => (leader >= 0 ? [index] : []));
    const anyPartition = led[this.#batches % led.length] ?? 0;
    for (const queued of records) {
      const { topic, partition, key } = queued.record;
      const byKey = key !== undefined && !this.#settings.partitionerIgnoreKeys;
      queued.partition = partition ?? (byKey ? this.#hash(key) % partitionsCount : anyPartition);
      if (queued.partition >= partitionsCount)
        fail(queued, refusal(`The topic ${topic} has ${partitionsCount} partitions, and none is ${partition}.`));
    }
  }

  /** The driver's default differs from Java's for half of all keys. */
  #hash(key: Buffer): number {
    return this.#driver.murmur2(key) & 0x7fffffff;
  }

  async #transmit(candidates: readonly Queued[]): Promise<void> {
    const batch = candidates.filter(({ call }) => !call.failed);
    if (batch.length === 0) return;
    const messages = batch.map(({ record: { topic, key, value, headers, timestamp }, partition }) => {
      return { topic, partition, key, value, headers, timestamp };
    });
    let answers: Map<string, Answer>;
    let failure: unknown;
    try {
      answers = answersOf(await this.#client.send({ messages, acks: this.#acks }));
    } catch (error) {
      failure = error;
      answers = answersOf((error as { produced?: ProduceResult }).produced, error);
    }
    for (const [place, records] of groupBy(batch, ({ record, partition }) => placeOf(record.topic, partition))) {
      const answer = answers.get(place);
      if (failure === undefined || answer?.code === 0) this.#succeed(records, answer?.offset);
      else await this.#refused(records, answer, failure);
    }
  }

  #succeed(records: readonly Queued[], firstOffset: number | undefined): void {
    records.forEach(({ record, partition, call, index }, position) => {
      const offset = firstOffset === undefined ? -1 : firstOffset + position;
      call.stored[index] = { topic: record.topic, partition, offset };
      if (--call.unanswered === 0) call.resolve(call.stored);
    });
  }

  /** `records` are those of one partition. Halving them finds the one that is at fault. */
  async #refused(records: readonly Queued[], answer: Answer | undefined, failure: unknown): Promise<void> {
    const error = answer ? new this.#driver.ProtocolError(answer.code, answer.message ?? null) : failure;
    const first = records[0]!;
    if (!partsOf(error).some(({ apiId }) => RECORD_FAULTS.has(apiId ?? ""))) {
      for (const queued of records) fail(queued, this.#outage(error, queued));
    } else if (records.length === 1) {
      fail(first, refusal(`The topic ${first.record.topic} refuses the record: ${causeOf(error).message}.`));
    } else {
      await this.#transmit(records.slice(0, records.length >> 1));
      await this.#transmit(records.slice(records.length >> 1));
    }
  }

  #outage(error: unknown, { record: { topic }, call }: Queued): Outage {
    // It has no probe: a broker that describes a topic may still refuse to write to it.
    return outageOf(`The topic ${topic} of ${this.#cluster.subject}`, error, "takes no records", call.computed);
  }
}
