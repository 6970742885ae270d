// A queue's attributes, which are stored among the broker's settings for it.
import { clock } from "caravanserai/internal";
import { queue, type DestinationInfo, type QueueSettings } from "caravanserai/activemq-broker";
import { existingQueue, nameInArn, type Call } from "./call.ts";
import { fault } from "./faults.ts";
import { isFifo } from "./groups.ts";

export type Attributes = Readonly<Record<string, string>>;

export const LONGEST_VISIBILITY = 43_200;
export const LONGEST_DELAY = 900;
export const LONGEST_WAIT = 20;
export const LARGEST_MESSAGE = 1 << 20;

const DEFAULTS = {
  VisibilityTimeout: "30",
  DelaySeconds: "0",
  ReceiveMessageWaitTimeSeconds: "0",
  MaximumMessageSize: String(LARGEST_MESSAGE),
};
const FIFO_DEFAULTS = {
  FifoQueue: "true",
  ContentBasedDeduplication: "false",
  DeduplicationScope: "queue",
  FifoThroughputLimit: "perQueue",
};
const RANGES = new Map([
  ["VisibilityTimeout", [0, LONGEST_VISIBILITY]],
  ["DelaySeconds", [0, LONGEST_DELAY]],
  ["ReceiveMessageWaitTimeSeconds", [0, LONGEST_WAIT]],
  ["MaximumMessageSize", [1024, LARGEST_MESSAGE]],
  ["MessageRetentionPeriod", [60, 1_209_600]],
]);
const FIFO_CHOICES = new Map([
  ["ContentBasedDeduplication", ["true", "false"]],
  ["DeduplicationScope", ["queue", "messageGroup"]],
  ["FifoThroughputLimit", ["perQueue", "perMessageGroupId"]],
]);
/** Accepting these would promise a protection that is not there. */
const UNSUPPORTED = new Set([
  "Policy",
  "RedriveAllowPolicy",
  "KmsMasterKeyId",
  "KmsDataKeyReusePeriodSeconds",
  "SqsManagedSseEnabled",
]);

export function isAttributeName(name: string): boolean {
  return (
    RANGES.has(name) ||
    FIFO_CHOICES.has(name) ||
    UNSUPPORTED.has(name) ||
    name === "FifoQueue" ||
    name === "RedrivePolicy"
  );
}

export function attributesOf({ name, settings }: Pick<DestinationInfo, "name" | "settings">): Attributes {
  return {
    ...DEFAULTS,
    ...(isFifo(name) ? FIFO_DEFAULTS : {}),
    ...(settings.attributes?.sqs as Attributes | undefined),
  };
}

function redrive(call: Call, source: string, written: string): QueueSettings {
  if (written === "") return { deadLetter: undefined, maxRedeliveries: undefined };
  const invalid = (): Error =>
    fault(
      "InvalidParameterValue",
      'RedrivePolicy must be JSON with "deadLetterTargetArn" and a "maxReceiveCount" from 1 to 1000.',
    );
  let policy: { deadLetterTargetArn?: unknown; maxReceiveCount?: unknown } | null;
  try {
    policy = JSON.parse(written) as typeof policy;
  } catch {
    throw invalid();
  }
  const count = Number(policy?.maxReceiveCount);
  if (typeof policy?.deadLetterTargetArn !== "string" || !Number.isInteger(count) || count < 1 || count > 1000)
    throw invalid();
  const { name } = existingQueue(call, "write", nameInArn(policy.deadLetterTargetArn));
  if (name === source || isFifo(name) !== isFifo(source))
    throw fault("InvalidParameterValue", "A dead-letter queue must be another queue of the same type.");
  return { deadLetter: queue(name), maxRedeliveries: count - 1 };
}

function check(queueName: string, name: string, value: string): void {
  const [least = 0, most] = RANGES.get(name) ?? [];
  const choices = name === "FifoQueue" ? [String(isFifo(queueName))] : FIFO_CHOICES.get(name);
  if (!isAttributeName(name) || (FIFO_CHOICES.has(name) && !isFifo(queueName)))
    throw fault("InvalidAttributeName", `The queue ${queueName} has no attribute ${name}.`);
  if (UNSUPPORTED.has(name) && value !== "" && value !== "false") {
    throw fault(
      "InvalidAttributeValue",
      `${name} is not supported: rights come from the broker's accounts, and it does not encrypt its store.`,
    );
  }
  if (most !== undefined && !(/^\d+$/.test(value) && Number(value) >= least && Number(value) <= most)) {
    throw fault("InvalidAttributeValue", `${name} must be a whole number from ${least} to ${most}.`);
  }
  if (choices && !choices.includes(value))
    throw fault("InvalidAttributeValue", `${name} must be ${choices.join(" or ")} for the queue ${queueName}.`);
}

/** An empty value removes an attribute. */
export function withAttributes(call: Call, name: string, settings: QueueSettings, changes: Attributes): QueueSettings {
  for (const [attribute, value] of Object.entries(changes)) check(name, attribute, value);
  const { RedrivePolicy: policy, MessageRetentionPeriod: retention } = changes;
  const now = String(Math.floor(clock.now() / 1000));
  const all = {
    CreatedTimestamp: now,
    ...(settings.attributes?.sqs as Attributes | undefined),
    ...changes,
    LastModifiedTimestamp: now,
  };
  return {
    ...settings,
    ...(policy === undefined ? {} : redrive(call, name, policy)),
    ...(retention === undefined ? {} : { ttl: Number(retention) * 1000 }),
    attributes: {
      ...settings.attributes,
      sqs: Object.fromEntries(Object.entries(all).filter(([, value]) => value !== "")),
    },
  };
}
