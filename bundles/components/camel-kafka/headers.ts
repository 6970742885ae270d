// The headers that describe and steer a record. Camel renamed them in 4.21, and both spellings serve.
import { ownHeader } from "caravanserai/camel-core";
import { BUSINESS_KEYS, isSteeringHeader } from "caravanserai/delivery";
import { memoize } from "caravanserai/internal";
import type { Headers } from "caravanserai/routes";
import type { Settings } from "./options.ts";

export type Spellings = readonly [current: string, older: string];

export const KEY: Spellings = ["CamelKafkaKey", "kafka.KEY"];
export const TOPIC: Spellings = ["CamelKafkaTopic", "kafka.TOPIC"];
export const PARTITION: Spellings = ["CamelKafkaPartition", "kafka.PARTITION"];
export const OFFSET: Spellings = ["CamelKafkaOffset", "kafka.OFFSET"];
export const TIMESTAMP: Spellings = ["CamelKafkaTimestamp", "kafka.TIMESTAMP"];
export const PARTITION_KEY: Spellings = ["CamelKafkaPartitionKey", "kafka.PARTITION_KEY"];
export const OVERRIDE_TOPIC: Spellings = ["CamelKafkaOverrideTopic", "kafka.OVERRIDE_TOPIC"];
export const OVERRIDE_TIMESTAMP: Spellings = ["CamelKafkaOverrideTimestamp", "kafka.OVERRIDE_TIMESTAMP"];
export const RECORD_META: Spellings = ["CamelKafkaRecordMeta", "kafka.RECORD_META"];
/** The key as it was consumed. It tells which spelling a route has changed. */
export const ORIGINAL_KEY = "CamelKafkaOriginalKey";

const OVERRIDES = [...OVERRIDE_TOPIC, ...OVERRIDE_TIMESTAMP];

/** Whether a header of this name comes from a record, and goes into one. */
export const travels: (name: string) => boolean = memoize((name) => name === BUSINESS_KEYS || !isSteeringHeader(name));

export function setBoth(headers: Headers, [current, older]: Spellings, value: unknown): void {
  headers.set(current, value);
  headers.set(older, value);
}

export function getEither(headers: Headers, [current, older]: Spellings): unknown {
  return ownHeader(headers, current) ?? ownHeader(headers, older) ?? undefined;
}

/** These are meant for one send only. They stay until it has succeeded, since an error handler may repeat it. */
export function removeOverrides(headers: Headers): void {
  for (const name of OVERRIDES) headers.delete(name);
}

/** Camel 2 sent to the topic in `kafka.TOPIC`. A consumer sets both spellings, so they differ once a route has chosen. */
export function olderTopicOf(headers: Headers, { bridgeEndpoint, circularTopicDetection }: Settings): unknown {
  if (bridgeEndpoint) return undefined;
  const topic = ownHeader(headers, TOPIC[1]) ?? undefined;
  const isConsumedTopic = topic === ownHeader(headers, TOPIC[0]);
  return isConsumedTopic && circularTopicDetection ? undefined : topic;
}

export function keyOf(headers: Headers): unknown {
  const current = ownHeader(headers, KEY[0]);
  const older = ownHeader(headers, KEY[1]);
  if (current === undefined || older === undefined) return current ?? older;
  const original = headers.get(ORIGINAL_KEY);
  const isUnchanged =
    Buffer.isBuffer(current) && Buffer.isBuffer(original) ? current.equals(original) : current === original;
  return isUnchanged ? older : current;
}
