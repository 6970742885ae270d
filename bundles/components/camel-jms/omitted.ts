// What Camel has and this bundle leaves out.
import { noEffect, refused, JAVA_CLASSES, type Omitted } from "caravanserai/camel-core";

export const JMS_OMITTED: readonly Omitted[] = [
  noEffect(
    "It tunes Spring's listeners or Java's client. A message is acknowledged after its route, over a connection that is shared and restored.",
    `acknowledgementMode acknowledgementModeName cacheLevel cacheLevelName consumerType receiveTimeout
    recoveryInterval idleConsumerLimit idleTaskExecutionLimit maxMessagesPerTask taskExecutor
    lazyCreateTransactionManager transactionTimeout transactionName asyncStartListener asyncStopListener
    acceptMessagesWhileStopping exposeListenerSession eagerLoadingOfProperties alwaysCopyMessage
    mapJmsMessage requestTimeoutCheckerInterval replyToConcurrentConsumers replyToMaxConcurrentConsumers
    replyToCacheLevelName includeAllJMSXProperties forceSendOriginalMessage messageIdEnabled synchronous
    usePooledConnection useSingleConnection trustAllPackages trustedPackages watchTopicAdvisories
    alwaysSessionAsync alwaysSyncSend dispatchAsync optimizeAcknowledge optimizedMessageDispatch
    closeTimeout producerWindowSize statsEnabled maxConnections maximumActive
    maximumActiveSessionPerConnection idleTimeout expiryTimeout blockIfSessionPoolIsFull
    blockIfSessionPoolIsFullTimeout createConnectionOnStartup timeBetweenExpirationCheckMillis
    reconnectOnException sessionCacheSize cacheProducers cacheConsumers resourceName
    destination.consumer.dispatchAsync prefetchPolicy.topicPrefetch prefetchPolicy.durableTopicPrefetch
    prefetchPolicy.queueBrowserPrefetch errorHandlerLogStackTrace errorHandlerLoggingLevel
    redeliveryPolicy.useCollisionAvoidance redeliveryPolicy.collisionAvoidancePercent
    artemisConsumerPriority allowReplyManagerQuickStop defaultTaskExecutorType eagerPoisonBody
    replyToConsumerType replyToOnTimeoutMaxConcurrentConsumers streamMessageTypeEnabled
    artemisStreamingEnabled idleReceivesPerTaskLimit waitForProvisionCorrelationToBeUpdatedCounter
    waitForProvisionCorrelationToBeUpdatedThreadSleepingTime waitForTemporaryReplyToToBeUpdatedCounter
    waitForTemporaryReplyToToBeUpdatedThreadSleepingTime transactedInOut`,
  ),
  noEffect(
    "It tunes Qpid's client. A send always waits for the broker, and a consumer always waits for messages.",
    `receiveLocalOnly receiveNoWaitLocalOnly awaitClientID sendTimeout connectTimeout forceSyncSend forceAsyncSend
    forceAsyncAcks localMessageExpiry localMessagePriority validatePropertyNames validateSelector useDaemonThread
    clientIDPrefix connectionIDPrefix`,
  ),
  refused("Set autoStartup on the route.", "autoStartup"),
  refused("Use transacted=true, or a transacted step.", "transactionManager"),
  refused(
    JAVA_CLASSES,
    `destinationResolver errorHandler exceptionListener headerFilterStrategy messageConverter
    messageCreatedStrategy messageListenerContainerFactory temporaryQueueResolver`,
  ),
  refused(
    "Java objects do not travel. Marshal the body, and set plain headers.",
    `allowSerializedHeaders objectMessageEnabled transferException transferExchange deserializationFilter
    formatDateHeadersToIso8601`,
  ),
  refused(
    "Replies are matched by JMSCorrelationID, on the queue that replyTo names.",
    "replyToOverride correlationProperty replyCorrelationProperty replyToDestinationSelectorName",
  ),
  refused("Write each as destination.NAME.", "destinationOptions"),
];

export const JMS_OMITTED_HEADERS: readonly Omitted[] = [
  noEffect(
    "The destination is in JMSDestination, and the id in JMSCorrelationID.",
    "CamelJMSDestinationProduced JMSCorrelationIDAsBytes",
  ),
];
