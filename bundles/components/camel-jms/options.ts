import { choice, configuration, decimal, duration, flag, integer, list, text, type Values } from "caravanserai";

const CONNECTION = {
  brokerURL: text({
    doc: "vm://localhost for the embedded broker; tcp://, ssl:// or failover:(…) for ActiveMQ; amqp:// or amqps:// for RabbitMQ; amqp1:// or amqp1s:// for AMQP 1.0.",
  }),
  username: text({ aliases: ["user"], doc: "The login on an outside broker." }),
  password: text({ secret: true, doc: "Its password." }),
};

export const DEFAULT_BROKER = configuration({
  pid: "jms",
  summary: "The broker of jms: and activemq: endpoints for which no bean names one.",
  options: { ...CONNECTION, brokerURL: text({ doc: CONNECTION.brokerURL.doc, default: "vm://localhost" }) },
});

const CONSUMING = {
  concurrentConsumers: integer({
    default: 1,
    min: 1,
    max: 10_000,
    doc: "How many messages are routed at once. Those of one JMSXGroupID never are.",
  }),
  maxConcurrentConsumers: integer({ min: 0, max: 10_000, doc: "Raises concurrentConsumers." }),
  asyncConsumer: flag({ doc: "Routes at least 100 messages at once." }),
  selector: text({ doc: "A JMS selector: only matching messages are taken." }),
  clientId: text({ doc: "The connection's client id. A durable subscription without one uses its own name." }),
  durableSubscriptionName: text({ doc: "Makes a topic subscription that collects messages while the route is away." }),
  subscriptionName: text({ doc: "The name for subscriptionDurable and subscriptionShared." }),
  subscriptionDurable: flag({ doc: "The subscription collects messages while the route is away." }),
  subscriptionShared: flag({ doc: "Routes that use this subscription name split its messages." }),
  pubSubNoLocal: flag({ doc: "Leaves out what is sent to the topic on the same connection." }),
  exclusiveConsumer: flag({
    aliases: ["destination.consumer.exclusive"],
    doc: "One consumer gets all of the queue's messages until it leaves.",
  }),
  consumerPriority: integer({
    aliases: ["destination.consumer.priority"],
    min: 0,
    max: 127,
    doc: "Consumers of a higher priority are served first.",
  }),
  useRetroactiveConsumer: flag({
    aliases: ["destination.consumer.retroactive"],
    doc: "A topic consumer first gets the past messages that the topic has kept.",
  }),
  prefetch: integer({
    aliases: ["destination.consumer.prefetchSize", "prefetchPolicy.all", "prefetchPolicy.queuePrefetch"],
    min: 0,
    doc: "How many messages an outside broker sends ahead; 500 by default.",
  }),
  transacted: flag({
    doc: "The route's sends to this broker, its reply and the acknowledgement take effect together, or not at all.",
  }),
  "redeliveryPolicy.maximumRedeliveries": integer({
    aliases: ["redeliveryPolicy.maxRedeliveries"],
    min: -1,
    doc: "Further tries before a message becomes a dead letter; -1 for ever. 6 by default.",
  }),
  "redeliveryPolicy.initialRedeliveryDelay": duration({ doc: "The wait before the first redelivery; 1s by default." }),
  "redeliveryPolicy.redeliveryDelay": duration({ doc: "The wait before later ones; 1s by default." }),
  "redeliveryPolicy.useExponentialBackOff": flag({ doc: "Each wait is a multiple of the last." }),
  "redeliveryPolicy.backOffMultiplier": decimal({ default: 5, min: 1, doc: "That multiple." }),
  "redeliveryPolicy.maximumRedeliveryDelay": duration({ default: -1, doc: "The longest such wait; -1 for no limit." }),
};

const REPLYING = {
  replyTo: text({
    doc: "Where a consumer sends its reply, in place of JMSReplyTo; where a producer expects one, in place of a temporary queue.",
  }),
  replyToType: choice(["Temporary", "Shared", "Exclusive"], {
    doc: "Exclusive promises that nobody else reads the replyTo queue, so that no selector is needed.",
  }),
  disableReplyTo: flag({ doc: "A consumer sends no reply, and a producer waits for none." }),
  replyToDeliveryPersistent: flag({ default: true, doc: "Replies are persistent." }),
  replyToSameDestinationAllowed: flag({ doc: "Allows a reply to the destination that the request came from." }),
  requestTimeout: duration({
    default: "20s",
    doc: "How long a producer waits for the reply; 0 for ever. The header CamelJmsRequestTimeout overrides it.",
  }),
  useMessageIDAsCorrelationID: flag({
    doc: "Replies name the request's JMSMessageID rather than its JMSCorrelationID.",
  }),
};

const SENDING = {
  deliveryPersistent: flag({ default: true, doc: "Messages are on disk before the send returns." }),
  deliveryMode: integer({ min: 1, max: 2, doc: "1 for not persistent, 2 for persistent." }),
  priority: integer({ default: 4, min: 0, max: 9, doc: "The messages' priority." }),
  timeToLive: duration({
    default: -1,
    doc: "Messages expire after this long. A request otherwise expires with its requestTimeout.",
  }),
  disableTimeToLive: flag({ doc: "Messages never expire, not even requests." }),
  deliveryDelay: duration({ default: -1, doc: "Messages are delivered no sooner than this." }),
  preserveMessageQos: flag({
    doc: "The headers JMSPriority, JMSDeliveryMode, JMSExpiration and JMSReplyTo apply to what is sent.",
  }),
  explicitQosEnabled: flag({ doc: "A one-way send keeps its reply address." }),
  jmsMessageType: choice(["Text", "Bytes", "Map", "Object", "Stream"], {
    doc: "The kind of message to send, whatever the body is.",
  }),
  jmsKeyFormatStrategy: choice(["default", "passthrough"], {
    default: "default",
    doc: "By default . and - in header names travel as _DOT_ and _HYPHEN_.",
  }),
  allowAdditionalHeaders: list({
    doc: "Camel* headers and callers' credentials that travel all the same. A name may end in *.",
  }),
  allowNullBody: flag({ default: true, doc: "A message may have no body." }),
  includeSentJMSMessageID: flag({ doc: "Sets the header JMSMessageID to that of the message sent." }),
  useAsyncSend: flag({
    doc: "The route goes on without waiting for the broker. Its source is still settled only once the message is safe.",
  }),
  useCompression: flag({ doc: "Compresses bodies on their way to an outside broker." }),
  copyMessageOnSend: flag({
    default: true,
    doc: "Bytes are copied, so that later changes to a Buffer do not reach the message.",
  }),
  objectMessageSerializationDefered: flag({
    doc: "In process, consumers get the very object that was sent, unless it had to be read back from disk.",
  }),
  disableTimeStampsByDefault: flag({ doc: "Messages carry no JMSTimestamp." }),
  messageTimestampEnabled: flag({ default: true, doc: "The opposite of disableTimeStampsByDefault." }),
};

export const OPTIONS = {
  ...CONNECTION,
  queuePrefix: text({ doc: "What an AMQP 1.0 broker wants before a queue's name. By default, what it announces." }),
  topicPrefix: text({ doc: "The same for a topic, such as topic://." }),
  connectionFactory: text({ doc: "A connection factory bean, as #id." }),
  testConnectionOnStartup: flag({
    doc: "The route fails to start, rather than wait, if the broker cannot be reached.",
  }),
  ...CONSUMING,
  ...REPLYING,
  ...SENDING,
};

export type Settings = Values<typeof OPTIONS>;
