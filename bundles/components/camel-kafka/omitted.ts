import { JAVA_CLASSES, NO_THREADS, noEffect, refused, type Omitted } from "caravanserai/camel-core";

export const OMITTED: readonly Omitted[] = [
  noEffect(NO_THREADS, "workerPool workerPoolCoreSize workerPoolMaxSize"),
  noEffect(
    "An offset is committed once its record has been routed or parked, and a failed record is always tried again.",
    "autoCommitEnable autoCommitOnStop breakOnFirstError commitTimeoutMs pollOnError shutdownTimeout",
  ),
  noEffect(
    "A broker that cannot be reached is an outage, which has one back-off for all components.",
    `retries retryBackoffMs retryBackoffMaxMs reconnectBackoffMs reconnectBackoffMaxMs deliveryTimeoutMs maxBlockMs
    preValidateHostAndPort createConsumerBackoffInterval createConsumerBackoffMaxAttempts
    subscribeConsumerBackoffInterval subscribeConsumerBackoffMaxAttempts`,
  ),
  noEffect(
    "A batch leaves as soon as the one before it is answered, with all that has come meanwhile.",
    "lingerMs producerBatchSize bufferMemorySize maxInFlightRequest queueBufferingMaxMessages",
  ),
  noEffect(
    "It tunes Java's client.",
    `pollTimeoutMs checkCrcs connectionMaxIdleMs receiveBufferBytes sendBufferBytes metricReporters metricsSampleWindowMs
    noOfMetricsSample sslKeymanagerAlgorithm sslTrustmanagerAlgorithm sslProvider`,
  ),
  noEffect(
    "Partitions are spread evenly, by the classic protocol. A consumer keeps its place through a redeploy.",
    "partitionAssignor groupProtocol groupRemoteAssignor groupInstanceId",
  ),
  noEffect(
    "Only the brokers are asked, and they keep the offsets. A group whose offsets are in ZooKeeper alone starts at autoOffsetReset.",
    `zookeeperConnect zookeeperHost zookeeperPort zookeeperSessionTimeoutMs zookeeperConnectionTimeoutMs
    zookeeperSyncTimeMs offsetsStorage dualCommitEnabled`,
  ),
  noEffect(
    "It tunes the client of Camel 2.",
    `consumerStreams consumerId consumerTimeoutMs batchSize barrierAwaitTimeoutMs socketTimeoutMs socketReceiveBufferBytes
    queuedMaxMessageChunks rebalanceMaxRetries rebalanceBackoffMs refreshLeaderBackoffMs messageSendMaxRetries
    topicMetadataRefreshIntervalMs metadataFetchTimeoutMs timeoutMs blockOnBufferFull`,
  ),
  noEffect(
    "Sends share batches, and each step waits for the answer that requestRequiredAcks asks for.",
    "producerType queueBufferingMaxMs queueEnqueueTimeoutMs batchNumMessages",
  ),
  refused("Write seekTo=beginning in place of true, and nothing in place of false.", "seekToBeginning"),
  refused("Give compressionCodec to the endpoints of those topics.", "compressedTopics"),
  noEffect("The file's content decides.", "sslTruststoreType"),
  noEffect("TLS is 1.2 or later, with Node's ciphers.", "sslProtocol sslEnabledProtocols sslCipherSuites"),
  refused("Name the files in sslTruststoreLocation and sslKeystoreLocation.", "sslContextParameters"),
  refused(
    "Remove it and the step that commits: an offset is committed once its record has been routed.",
    "allowManualCommit kafkaManualCommitFactory offsetRepository",
  ),
  refused("Gather records with aggregate.", "batching batchingIntervalMs"),
  refused("Send the parts of a split, each with its own headers.", "batchWithIndividualHeaders"),
  refused(
    "Kafka's transactions are not supported. In a transacted route, records are sent when it commits.",
    "transacted transactionalId",
  ),
  refused("Set the header CamelKafkaPartitionKey.", "partitioner"),
  refused("Write each setting as an option of its own.", "additionalProperties"),
  refused(
    "Use ByteArrayDeserializer, and decode the body in a step of your own.",
    "schemaRegistryURL specificAvroReader",
  ),
  refused(
    "Log in with PLAIN, SCRAM or a client certificate.",
    `saslKerberosServiceName kerberosBeforeReloginMinTime kerberosConfigLocation kerberosInitCmd
    kerberosPrincipalToLocalRules kerberosRenewJitter kerberosRenewWindowFactor
    oauthClientId oauthClientSecret oauthScope oauthTokenEndpointUri`,
  ),
  refused(
    JAVA_CLASSES,
    `headerFilterStrategy headerDeserializer headerSerializer kafkaHeaderDeserializer kafkaHeaderSerializer
    interceptorClasses kafkaClientFactory`,
  ),
];

export const OMITTED_HEADERS: readonly Omitted[] = [
  noEffect("Each of a record's headers is a header of the message.", "CamelKafkaHeaders kafka.HEADERS"),
  noEffect(
    "An offset is committed once its record has been routed.",
    `CamelKafkaManualCommit CamelKafkaLastRecordBeforeCommit CamelKafkaLastPollRecord kafka.LAST_RECORD_BEFORE_COMMIT
    kafka.LAST_POLL_RECORD`,
  ),
];
