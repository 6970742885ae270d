import { decimal, duration, flag, integer, size, text } from "caravanserai";
import { parseDestination, type Destination } from "caravanserai/messages";
import { DEAD_LETTER_QUEUE } from "../api/origins.ts";
import {
  DEFAULT_POLICY,
  type DeadLetterPolicy,
  type Patterned,
  type Policy,
  type Recovery,
  type Redelivery,
} from "../core/settings.ts";
import type { Tag } from "./tag.ts";

export const SCOPE = {
  queue: text({ doc: "The queues that the entry is for, as a comma list of patterns." }),
  topic: text({ doc: "The topics that the entry is for." }),
  tempQueue: flag({ doc: "The entry is for temporary queues." }),
  tempTopic: flag({ doc: "The entry is for temporary topics." }),
} as const;

const EVERYTHING: Destination[] = [
  { kind: "queue", name: ">" },
  { kind: "topic", name: ">" },
];

interface Scope {
  readonly queue: string | undefined;
  readonly topic: string | undefined;
  readonly tempQueue: boolean;
  readonly tempTopic: boolean;
}

export function membersOf(tag: Tag, written: string | undefined, kind: Destination["kind"]): readonly Destination[] {
  const destination = written === undefined ? undefined : tag.locate(() => parseDestination(written, kind));
  return destination ? (destination.members ?? [destination]) : [];
}

export function scopeOf(tag: Tag, { queue, topic, tempQueue, tempTopic }: Scope, isDefault = false): Destination[] {
  const temporary = [
    ...membersOf(tag, tempQueue ? ">" : undefined, "temp-queue"),
    ...membersOf(tag, tempTopic ? ">" : undefined, "temp-topic"),
  ];
  const scope = [...membersOf(tag, queue, "queue"), ...membersOf(tag, topic, "topic"), ...temporary];
  if (scope.length === 0 && !isDefault)
    tag.refuse(`<${tag.name}> needs a queue or a topic.`, 'For all queues, write queue=">".');
  return isDefault ? EVERYTHING : scope;
}

/** `<queue physicalName="A"/>` or `<topic …/>`. */
export function destinationsOf(tag: Tag): readonly Destination[] {
  const { physicalName } = tag.values({ physicalName: text({ required: true, doc: "The destination's name." }) }, [
    "name",
  ]);
  return membersOf(tag, physicalName, tag.name as "queue" | "topic");
}

/** The entries of a `policyMap` or a `redeliveryPolicyMap`, with its default last. */
function entriesOf<T>(
  map: Tag | undefined,
  list: string,
  entry: string,
  read: (tag: Tag, isDefault: boolean) => Patterned<T>[],
): Patterned<T>[] {
  if (!map) return [];
  return [
    ...map.all(list, entry).flatMap((tag) => read(tag, false)),
    ...map.all("defaultEntry", entry).flatMap((tag) => read(tag, true)),
  ];
}

const POLICY = {
  ...SCOPE,
  prioritizedMessages: flag({ doc: "Delivers higher priorities first." }),
  memoryLimit: size({ doc: "The most that a queue holds of messages that are not persistent." }),
  allConsumersExclusiveByDefault: flag({ doc: "One consumer at a time gets all messages." }),
  alwaysRetroactive: flag({ doc: "Every new subscriber gets what the recovery policy kept." }),
  queuePrefetch: integer({ min: 1, doc: "For queue consumers that ask for no prefetch of their own." }),
  topicPrefetch: integer({
    min: 1,
    aliases: ["durableTopicPrefetch"],
    doc: "For subscribers that ask for no prefetch of their own.",
  }),
  producerFlowControl: flag({ default: true, doc: "Always on." }),
  persistJMSRedelivered: flag({ default: true, doc: "Always on." }),
} as const;

export function readPolicies(broker: Tag, discardAll: boolean): Patterned<Policy>[] {
  const fallback = discardAll
    ? { ...DEFAULT_POLICY, deadLetters: { ...DEFAULT_POLICY.deadLetters, target: () => undefined } }
    : DEFAULT_POLICY;
  const entries = entriesOf(
    broker.one("destinationPolicy", "policyMap"),
    "policyEntries",
    "policyEntry",
    (tag, isDefault) => {
      const values = tag.values(POLICY);
      if (!values.producerFlowControl)
        tag.warn('producerFlowControl="false" has no effect here: a producer is slowed only at a limit.');
      if (!values.persistJMSRedelivered)
        tag.warn('persistJMSRedelivered="false" has no effect here: redeliveries are always stored.');
      tag.idle(
        "pendingQueuePolicy|pendingSubscriberPolicy|pendingDurableSubscriberPolicy|messageGroupMapFactory",
        "the broker pages messages and tracks groups by itself",
      );
      tag.idle("dispatchPolicy|networkBridgeFilterFactory", "consumers are served in turn, by their priority");
      tag.idle(
        "slowConsumerStrategy|messageEvictionStrategy",
        "a slow subscriber's messages go to disk, and past the limits its oldest are dropped",
      );
      const deadLetters = readDeadLetters(tag) ?? fallback.deadLetters;
      const recovery = readRecovery(tag);
      const pendingLimit = readPendingLimit(tag, values.topicPrefetch ?? DEFAULT_POLICY.prefetch);
      return scopeOf(tag, values, isDefault).map((destination) => ({
        destination,
        value: {
          prioritized: values.prioritizedMessages,
          memoryLimit: values.memoryLimit || Infinity,
          exclusive: values.allConsumersExclusiveByDefault && destination.kind === "queue",
          prefetch:
            (destination.kind === "queue" ? values.queuePrefetch : values.topicPrefetch) ?? DEFAULT_POLICY.prefetch,
          alwaysRetroactive: values.alwaysRetroactive,
          deadLetters,
          recovery,
          pendingLimit,
        },
      }));
    },
  );
  return discardAll ? [...entries, ...EVERYTHING.map((destination) => ({ destination, value: fallback }))] : entries;
}

const DEAD_LETTERS = {
  processExpired: flag({ default: true, doc: "Expired messages become dead letters." }),
  processNonPersistent: {
    ...flag({ doc: "Whether messages that are not persistent become dead letters; unset, those that fail do." }),
    default: undefined,
  },
  expiration: duration({ default: 0, doc: "How long a dead letter is kept." }),
} as const;
const AUDIT = ["enableAudit", "maxProducersToAudit", "maxAuditDepth", "destinationPerDurableSubscriber"];

function readDeadLetters(entry: Tag): DeadLetterPolicy | undefined {
  const tag = entry.one(
    "deadLetterStrategy",
    "sharedDeadLetterStrategy|individualDeadLetterStrategy|discarding|discardingDeadLetterStrategy",
  );
  if (!tag) return undefined;
  if (tag.name !== "individualDeadLetterStrategy") {
    const {
      processExpired: expired,
      processNonPersistent: nonPersistent,
      expiration: lifetime,
    } = tag.values(DEAD_LETTERS, AUDIT);
    const named = tag.one("deadLetterQueue", "queue|topic");
    const kept = named ? destinationsOf(named)[0] : DEAD_LETTER_QUEUE;
    const target = tag.name.startsWith("discarding") ? undefined : kept;
    return { target: () => target, expired, nonPersistent, lifetime };
  }
  const values = tag.values(
    {
      ...DEAD_LETTERS,
      queuePrefix: text({ default: "ActiveMQ.DLQ.Queue.", doc: "Goes before a queue's name." }),
      topicPrefix: text({ default: "ActiveMQ.DLQ.Topic.", doc: "Goes before a topic's name." }),
      queueSuffix: text({ default: "", doc: "Goes after a queue's name." }),
      topicSuffix: text({ default: "", doc: "Goes after a topic's name." }),
      useQueueForQueueMessages: flag({ default: true, doc: "With false, a queue's dead letters go to a topic." }),
      useQueueForTopicMessages: flag({ default: true, doc: "With false, a topic's dead letters go to a topic." }),
    },
    AUDIT,
  );
  const target = ({ kind, name }: Destination): Destination =>
    kind === "queue"
      ? {
          kind: values.useQueueForQueueMessages ? "queue" : "topic",
          name: values.queuePrefix + name + values.queueSuffix,
        }
      : {
          kind: values.useQueueForTopicMessages ? "queue" : "topic",
          name: values.topicPrefix + name + values.topicSuffix,
        };
  return {
    target,
    expired: values.processExpired,
    nonPersistent: values.processNonPersistent,
    lifetime: values.expiration,
  };
}

function readRecovery(entry: Tag, holder = "subscriptionRecoveryPolicy"): Recovery | undefined {
  const kinds = ["fixedCount", "fixedSized", "lastImage", "timed", "no", "retainedMessage"].map(
    (kind) => `${kind}SubscriptionRecoveryPolicy`,
  );
  const tag = entry.one(holder, kinds.join("|"));
  const unbounded = { count: Infinity, bytes: Infinity, age: Infinity };
  switch (tag?.name) {
    case kinds[0]:
      return {
        ...unbounded,
        count: tag!.values({ maximumSize: integer({ default: 100, min: 1, doc: "How many messages are kept." }) }, [])
          .maximumSize,
      };
    case kinds[1]:
      return {
        ...unbounded,
        bytes: tag!.values({ maximumSize: size({ default: "64kb", doc: "How many bytes are kept." }) }, [
          "useSharedBuffer",
        ]).maximumSize,
      };
    case kinds[2]:
      return { ...unbounded, count: 1 };
    case kinds[3]:
      return {
        ...unbounded,
        age: tag!.values({ recoverDuration: duration({ default: "60s", doc: "How long messages are kept." }) }, [])
          .recoverDuration,
      };
    case kinds[5]:
      return readRecovery(tag!, "wrapped");
    default:
      return undefined;
  }
}

function readPendingLimit(entry: Tag, prefetch: number): number {
  const tag = entry.one(
    "pendingMessageLimitStrategy",
    "constantPendingMessageLimitStrategy|prefetchRatePendingMessageLimitStrategy",
  );
  if (!tag) return Infinity;
  const limit = tag.name.startsWith("constant")
    ? tag.values(
        {
          limit: integer({
            default: -1,
            min: -1,
            doc: "The most messages that wait for a subscriber; -1 is no limit.",
          }),
        },
        [],
      ).limit
    : tag.values({ multiplier: decimal({ default: 0.5, min: 0, doc: "Times the prefetch." }) }, []).multiplier *
      prefetch;
  return limit < 0 ? Infinity : Math.max(1, limit);
}

const REDELIVERY = {
  ...SCOPE,
  maximumRedeliveries: integer({ default: 6, min: -1, doc: "-1 is for ever." }),
  initialRedeliveryDelay: duration({ default: "1s", doc: "Before the first redelivery." }),
  redeliveryDelay: duration({ doc: "Before each later one; by default the same." }),
  useExponentialBackOff: flag({ doc: "Multiplies the delay each time." }),
  backOffMultiplier: decimal({ default: 5, min: 1, doc: "With useExponentialBackOff." }),
  maximumRedeliveryDelay: duration({ default: -1, doc: "The longest delay." }),
  useCollisionAvoidance: flag({ doc: "Varies each delay at random." }),
  collisionAvoidancePercent: integer({ default: 15, min: 0, max: 100, doc: "By how much." }),
} as const;

export function readRedeliveries(plugin: Tag | undefined): Patterned<Redelivery>[] {
  const kept = flag({ default: true, doc: "Always on." });
  const switches = plugin?.values({ fallbackToDeadLetter: kept, sendToDlqIfMaxRetriesExceeded: kept }, []);
  if (switches && !(switches.fallbackToDeadLetter && switches.sendToDlqIfMaxRetriesExceeded)) {
    const hint = "To drop them, give their policyEntry a <deadLetterStrategy> with <discarding/>.";
    plugin!.warn("Messages that use up their redeliveries become dead letters all the same.", hint);
  }
  return entriesOf(
    plugin?.one("redeliveryPolicyMap", "redeliveryPolicyMap"),
    "redeliveryPolicyEntries",
    "redeliveryPolicy",
    (tag, isDefault) => {
      const values = tag.values(REDELIVERY, ["preDispatchCheck"]);
      const value = {
        limit: values.maximumRedeliveries,
        firstDelay: values.initialRedeliveryDelay,
        delay: values.redeliveryDelay ?? values.initialRedeliveryDelay,
        multiplier: values.useExponentialBackOff ? values.backOffMultiplier : 1,
        maxDelay: values.maximumRedeliveryDelay < 0 ? Infinity : values.maximumRedeliveryDelay,
        jitter: values.useCollisionAvoidance ? values.collisionAvoidancePercent / 100 : 0,
      };
      return scopeOf(tag, values, isDefault).map((destination) => ({ destination, value }));
    },
  );
}
