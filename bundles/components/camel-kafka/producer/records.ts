// Makes records of an exchange.
import type { Exchange, Headers } from "caravanserai/routes";
import { fieldText, isList, toText } from "caravanserai/values";
import { permanent } from "caravanserai/internal";
import { Problem } from "caravanserai";
import { getEither, keyOf, OVERRIDE_TIMESTAMP, PARTITION_KEY, travels } from "../headers.ts";
import type { Settings } from "../options.ts";
import { writesText, type Serdes } from "../serialization.ts";

/** The HTTP components' marks for credentials. */
const CREDENTIALS = new Set<string | undefined>(["credential", "private"]);
const PLAIN_TYPES = new Set(["string", "number", "boolean", "bigint"]);

export interface OutgoingRecord {
  readonly topic: string;
  /** Absent if the key, or chance, decides. */
  readonly partition: number | undefined;
  readonly key: Buffer | undefined;
  /** Absent in a tombstone. */
  readonly value: Buffer | undefined;
  readonly headers: Map<Buffer, Buffer> | undefined;
  readonly timestamp: bigint | undefined;
}

function headerBytes(value: unknown): Buffer | undefined {
  if (value instanceof Uint8Array) return Buffer.from(value);
  return PLAIN_TYPES.has(typeof value) || value instanceof Date ? Buffer.from(fieldText(value)) : undefined;
}

function recordHeaders(headers: Headers): Map<Buffer, Buffer> | undefined {
  let sent: Map<Buffer, Buffer> | undefined;
  for (const name of headers.keys()) {
    if (!travels(name) || CREDENTIALS.has(headers.sourceOf(name))) continue;
    const bytes = headerBytes(headers.get(name));
    if (!bytes) continue;
    sent ??= new Map();
    sent.set(Buffer.from(name), bytes);
  }
  return sent;
}

function wholeNumber(value: unknown, header: string): number | undefined {
  if (value === undefined) return undefined;
  const text = value instanceof Date ? String(value.getTime()) : toText(value).trim();
  if (/^\d{1,15}$/.test(text)) return Number(text);
  const message = `The header ${header} must be a whole number from 0, not "${text.slice(0, 40)}".`;
  throw permanent(new Problem("KAFKA_RECORD_INVALID", { message }));
}

function valuesOf(x: Exchange, { value: serde }: Serdes, useIterator: boolean): (Buffer | undefined)[] {
  const { body } = x;
  const write = (value: unknown): Buffer | undefined =>
    value === null || value === undefined ? undefined : serde.write(value);
  if (useIterator && isList(body)) return [...body].map(write);
  // The exchange knows the charset, and reads a body that is still a file.
  return body !== null && body !== undefined && writesText(serde) ? [x.bytes()] : [write(body)];
}

export function recordsOf(x: Exchange, topic: string, settings: Settings, serdes: Serdes): OutgoingRecord[] {
  const key = settings.key ?? keyOf(x.headers) ?? undefined;
  const keyBytes = key === undefined ? undefined : serdes.key.write(key);
  const partition = settings.partitionKey ?? wholeNumber(getEither(x.headers, PARTITION_KEY), PARTITION_KEY[0]);
  const time = wholeNumber(getEither(x.headers, OVERRIDE_TIMESTAMP), OVERRIDE_TIMESTAMP[0]);
  const timestamp = time === undefined ? undefined : BigInt(time);
  const headers = recordHeaders(x.headers);
  const values = valuesOf(x, serdes, settings.useIterator);
  return values.map((value) => ({ topic, partition, key: keyBytes, value, headers, timestamp }));
}
