import { choice, duration, flag, integer, Problem, size, text, type Values } from "caravanserai";
import type { Endpoint } from "caravanserai/camel-core";

const SERIALIZERS = "Kafka's class for String, ByteArray, Bytes, ByteBuffer, Integer, Long or Double.";

const OFFSET_RESET = choice(["earliest", "latest", "none"], {
  default: "earliest",
  doc: "Where to start in a partition for which the group has no valid offset. With none, the route waits.",
});
/** Kafka 0.8's words for the same. */
const OLDER_RESETS = new Map([
  ["smallest", "earliest"],
  ["largest", "latest"],
]);

const CONNECTION_OPTIONS = {
  brokers: text({ doc: "host:port of one or more brokers, with commas between them." }),
  clientId: text({ default: "caravanserai", doc: "The name under which brokers log and limit this client." }),
  requestTimeoutMs: duration({
    aliases: ["consumerRequestTimeoutMs"],
    default: "30s",
    doc: "How long a broker may take to answer a send or a fetch.",
  }),
  metadataMaxAgeMs: duration({ default: "30s", doc: "How soon new partitions and topics are noticed." }),
  securityProtocol: choice(["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"], {
    doc: "By default SASL_SSL if there is a login, SSL if a store is named, and otherwise PLAINTEXT.",
  }),
  saslMechanism: choice(["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], { doc: "How to log in." }),
  saslAuthType: choice(["NONE", "PLAIN", "SCRAM_SHA_256", "SCRAM_SHA_512", "SSL"], {
    doc: "The same, in Camel's newer spelling.",
  }),
  saslUsername: text({ doc: "The login." }),
  saslPassword: text({ secret: true, doc: "Its password." }),
  saslJaasConfig: text({ secret: true, doc: "The login as Java has it: a module with username and password." }),
  sslTruststoreLocation: text({
    doc: "The authorities that the brokers' certificates must come from: a PEM, JKS or PKCS #12 file.",
  }),
  sslTruststorePassword: text({ secret: true, doc: "The password of that store." }),
  sslKeystoreLocation: text({
    doc: "This client's certificate and key: a JKS or PKCS #12 file, or one PEM file with both.",
  }),
  sslKeystoreType: choice(["PKCS12", "JKS", "PEM"], { doc: "By default PEM if the name ends in .pem." }),
  sslKeystorePassword: text({ secret: true, doc: "The password of that store." }),
  sslKeyPassword: text({ secret: true, doc: "The password of the key, if it has one of its own." }),
  sslEndpointAlgorithm: choice(["https", "none", "false", ""], {
    default: "https",
    doc: "Any but https accepts a broker's certificate for another host.",
  }),
};

const CONSUMER_OPTIONS = {
  groupId: text({ doc: "Consumers of one group share the partitions. By default the route has a group of its own." }),
  topicIsPattern: flag({ doc: "The path is a regular expression for whole topic names." }),
  autoOffsetReset: {
    ...OFFSET_RESET,
    parse: (written: string) => OFFSET_RESET.parse(OLDER_RESETS.get(written.trim().toLowerCase()) ?? written),
  },
  seekTo: choice(["beginning", "end"], { doc: "Starts there whatever the group's offsets are, at each start." }),
  isolationLevel: choice(["read_committed", "read_uncommitted"], {
    default: "read_committed",
    doc: "Whether records of open and aborted transactions are left out.",
  }),
  consumersCount: integer({
    min: 1,
    max: 10_000,
    doc: "The most records that are routed at once. By default 64, besides those that only wait for a last send to Kafka.",
  }),
  orderBy: choice(["key", "partition"], {
    doc: "Which records are routed one after the other. By default key, or partition if consumersCount is given.",
  }),
  maximumRedeliveries: integer({ default: 6, min: -1, doc: "Tries after the first, before parking. -1 is for ever." }),
  redeliveryDelay: duration({ default: "1s", doc: "The pause between them." }),
  autoCommitIntervalMs: duration({ default: "1s", doc: "How often the offsets of finished work are committed." }),
  sessionTimeoutMs: duration({ default: "45s", doc: "How long the group waits for a consumer that has died." }),
  heartbeatIntervalMs: duration({ default: "3s", doc: "Between signs of life, which also learn of a rebalance." }),
  maxPollIntervalMs: duration({ default: "5m", doc: "How long a rebalance waits for the records under way." }),
  maxPollRecords: integer({
    default: 500,
    min: 1,
    doc: "A partition is fetched again when fewer of its records wait.",
  }),
  maxPartitionFetchBytes: size({
    aliases: ["fetchMessageMaxBytes"],
    default: "1mb",
    doc: "The most that one fetch takes of a partition.",
  }),
  fetchMaxBytes: size({ default: "50mb", doc: "The most that one fetch takes, within memoryBudget." }),
  fetchMinBytes: size({ default: "1", doc: "A broker answers a fetch once it has this much." }),
  fetchWaitMaxMs: duration({ default: "500ms", doc: "Or after this time." }),
  keyDeserializer: text({ doc: SERIALIZERS }),
  valueDeserializer: text({ doc: SERIALIZERS }),
};

const PRODUCER_OPTIONS = {
  key: text({ doc: "The key of each record, in place of the header." }),
  partitionKey: integer({ min: 0, doc: "The partition of each record, in place of the header." }),
  partitionerIgnoreKeys: flag({ doc: "Spreads the records over the partitions whatever their keys." }),
  compressionCodec: choice(["none", "gzip", "snappy", "lz4", "zstd"], { default: "none", doc: "For each batch." }),
  requestRequiredAcks: choice(["all", "-1", "1", "0"], {
    default: "all",
    doc: "Who must have a record before the step ends: all replicas in sync, the leader, or nobody.",
  }),
  enableIdempotence: flag({ default: true, doc: "With acks of all, the broker drops a batch that it gets twice." }),
  maxRequestSize: size({ default: "1mb", doc: "The largest batch, and so the largest record." }),
  useIterator: flag({ default: true, doc: "A body that is a list gives one record for each item." }),
  recordMetadata: flag({ doc: "Sets CamelKafkaRecordMeta to a list of each record's topic, partition and offset." }),
  keySerializer: text({ aliases: ["keySerializerClass"], doc: SERIALIZERS }),
  valueSerializer: text({ aliases: ["serializerClass"], doc: SERIALIZERS }),
};

const CAMEL_2_OPTIONS = {
  topic: text({ doc: "The topic, where the path names the brokers, as up to Camel 2.18." }),
  bridgeEndpoint: flag({ doc: "Ignores the header kafka.TOPIC. By default true, unless the topic is an option." }),
  circularTopicDetection: flag({ default: true, doc: "Ignores kafka.TOPIC while it names the consumed topic." }),
};

export const OPTIONS = { ...CAMEL_2_OPTIONS, ...CONNECTION_OPTIONS, ...CONSUMER_OPTIONS, ...PRODUCER_OPTIONS };

export type ConnectionSettings = Values<typeof CONNECTION_OPTIONS>;
export type Settings = Values<typeof OPTIONS>;
export type KafkaEndpoint = Endpoint<typeof OPTIONS>;

/** The URI's options go before those of a component bean. */
export function settingsOf({ path, options, written, configuration }: KafkaEndpoint): Settings & { topic: string } {
  const own = Object.fromEntries([...written].map((name) => [name, options[name as keyof Settings]]));
  const ofBean = configuration as Partial<Settings> | undefined;
  // Up to Camel 2.18 the path was host:port, and no topic's name has a colon.
  const namesBrokers = /:\d+\/?$/.test(path) && (written.has("topic") || ofBean?.topic !== undefined);
  const ofPath = namesBrokers ? { brokers: path.replace(/\/$/, "") } : { topic: path };
  const bridgeEndpoint = ofBean?.bridgeEndpoint ?? !(namesBrokers || written.has("topic"));
  const settings = { ...options, ...ofBean, bridgeEndpoint, ...ofPath, ...own };
  return { ...settings, topic: settings.topic ?? path };
}

export function invalid(message: string, hint?: string): Problem {
  return new Problem("OPTION_INVALID", { message, hint });
}

export function checkTimes({ heartbeatIntervalMs, sessionTimeoutMs, maxPollIntervalMs }: Settings): void {
  if (heartbeatIntervalMs >= sessionTimeoutMs) throw invalid('"heartbeatIntervalMs" must be below "sessionTimeoutMs".');
  if (maxPollIntervalMs < sessionTimeoutMs) throw invalid('"maxPollIntervalMs" must be at least "sessionTimeoutMs".');
}
