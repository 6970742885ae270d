// OpenWire's structures: the type byte of each, and its fields in wire order. The codec and the types both derive from
// this table. A field written "kind@N" exists from version N of the protocol. Fields named `unused…` concern networks
// of brokers.

const COMMAND = { commandId: "int", responseRequired: "boolean" } as const;
const NAMED = { name: "string" } as const;
const RESPONSE = { ...COMMAND, correlationId: "int" } as const;

const MESSAGE = {
  ...COMMAND,
  producerId: "ProducerId",
  destination: "Destination",
  transactionId: "TransactionId",
  originalDestination: "Destination",
  messageId: "MessageId",
  originalTransactionId: "TransactionId",
  groupId: "string",
  groupSequence: "int",
  correlationId: "string",
  persistent: "boolean",
  expiration: "long",
  priority: "byte",
  replyTo: "Destination",
  timestamp: "long",
  jmsType: "string",
  content: "bytes",
  properties: "bytes",
  dataStructure: "any",
  targetConsumerId: "ConsumerId",
  compressed: "boolean",
  redeliveryCounter: "int",
  unusedPath: "array",
  arrival: "long",
  userId: "string",
  unusedBridged: "boolean",
  droppable: "boolean",
  unusedCluster: "array",
  brokerInTime: "long",
  brokerOutTime: "long",
  groupFirstForConsumer: "boolean@10",
} as const;

export const STRUCTURES = {
  WireFormatInfo: [1, { magic: "magic", version: "int", options: "bytes" }],
  BrokerInfo: [
    2,
    {
      ...COMMAND,
      brokerId: "BrokerId",
      brokerUrl: "string",
      unusedPeers: "array",
      brokerName: "string",
      unusedSlave: "boolean",
      unusedMaster: "boolean",
      faultTolerantConfiguration: "boolean",
      duplexConnection: "boolean",
      networkConnection: "boolean",
      connectionId: "long",
      uploadUrl: "string",
      networkProperties: "string",
    },
  ],
  ConnectionInfo: [
    3,
    {
      ...COMMAND,
      connectionId: "ConnectionId",
      clientId: "string",
      password: "string",
      userName: "string",
      unusedPath: "array",
      unusedMasterConnector: "boolean",
      manageable: "boolean",
      clientMaster: "boolean",
      faultTolerant: "boolean",
      failoverReconnect: "boolean",
      clientIp: "string@8",
    },
  ],
  SessionInfo: [4, { ...COMMAND, sessionId: "SessionId" }],
  ConsumerInfo: [
    5,
    {
      ...COMMAND,
      consumerId: "ConsumerId",
      browser: "boolean",
      destination: "Destination",
      prefetchSize: "int",
      maximumPendingMessageLimit: "int",
      dispatchAsync: "boolean",
      selector: "string",
      clientId: "string@10",
      subscriptionName: "string",
      noLocal: "boolean",
      exclusive: "boolean",
      retroactive: "boolean",
      priority: "byte",
      unusedPath: "array",
      unusedPredicate: "any",
      networkSubscription: "boolean",
      optimizedAcknowledge: "boolean",
      noRangeAcks: "boolean",
      unusedConsumerPath: "array",
    },
  ],
  ProducerInfo: [
    6,
    {
      ...COMMAND,
      producerId: "ProducerId",
      destination: "Destination",
      unusedPath: "array",
      dispatchAsync: "boolean",
      windowSize: "int",
    },
  ],
  TransactionInfo: [7, { ...COMMAND, connectionId: "ConnectionId", transactionId: "TransactionId", operation: "byte" }],
  DestinationInfo: [
    8,
    {
      ...COMMAND,
      connectionId: "ConnectionId",
      destination: "Destination",
      operation: "byte",
      timeout: "long",
      unusedPath: "array",
    },
  ],
  RemoveSubscriptionInfo: [
    9,
    { ...COMMAND, connectionId: "ConnectionId", subscriptionName: "string", clientId: "string" },
  ],
  KeepAliveInfo: [10, COMMAND],
  ShutdownInfo: [11, COMMAND],
  RemoveInfo: [12, { ...COMMAND, objectId: "any", lastDeliveredSequenceId: "long" }],
  ControlCommand: [14, { ...COMMAND, command: "string" }],
  FlushCommand: [15, COMMAND],
  ConnectionError: [16, { ...COMMAND, exception: "exception", connectionId: "ConnectionId" }],
  ConsumerControl: [
    17,
    {
      ...COMMAND,
      destination: "Destination",
      close: "boolean",
      consumerId: "ConsumerId",
      prefetch: "int",
      flush: "boolean",
      start: "boolean",
      stop: "boolean",
    },
  ],
  ConnectionControl: [
    18,
    {
      ...COMMAND,
      close: "boolean",
      exit: "boolean",
      faultTolerant: "boolean",
      resume: "boolean",
      suspend: "boolean",
      connectedBrokers: "string",
      reconnectTo: "string",
      rebalanceConnection: "boolean",
      token: "bytes@8",
    },
  ],
  ProducerAck: [19, { ...COMMAND, producerId: "ProducerId", size: "int" }],
  MessagePull: [
    20,
    {
      ...COMMAND,
      consumerId: "ConsumerId",
      destination: "Destination",
      timeout: "long",
      correlationId: "string",
      messageId: "MessageId",
    },
  ],
  MessageDispatch: [
    21,
    {
      ...COMMAND,
      consumerId: "ConsumerId",
      destination: "Destination",
      message: "AnyMessage",
      redeliveryCounter: "int",
    },
  ],
  MessageAck: [
    22,
    {
      ...COMMAND,
      destination: "Destination",
      transactionId: "TransactionId",
      consumerId: "ConsumerId",
      ackType: "byte",
      firstMessageId: "MessageId",
      lastMessageId: "MessageId",
      messageCount: "int",
      poisonCause: "exception@7",
    },
  ],
  Message: [23, MESSAGE],
  BytesMessage: [24, MESSAGE],
  MapMessage: [25, MESSAGE],
  ObjectMessage: [26, MESSAGE],
  StreamMessage: [27, MESSAGE],
  TextMessage: [28, MESSAGE],
  BlobMessage: [29, { ...MESSAGE, remoteBlobUrl: "string", mimeType: "string", deletedByBroker: "boolean" }],
  Response: [30, RESPONSE],
  ExceptionResponse: [31, { ...RESPONSE, exception: "exception" }],
  DataResponse: [32, { ...RESPONSE, data: "any" }],
  DataArrayResponse: [33, { ...RESPONSE, data: "array" }],
  IntegerResponse: [34, { ...RESPONSE, result: "int" }],
  Queue: [100, NAMED],
  Topic: [101, NAMED],
  TempQueue: [102, NAMED],
  TempTopic: [103, NAMED],
  MessageId: [
    110,
    { textView: "string@10", producerId: "ProducerId", producerSequenceId: "long", brokerSequenceId: "long" },
  ],
  LocalTransactionId: [111, { value: "long", connectionId: "ConnectionId" }],
  XATransactionId: [112, { formatId: "int", globalTransactionId: "bytes", branchQualifier: "bytes" }],
  ConnectionId: [120, { value: "string" }],
  SessionId: [121, { connectionId: "string", value: "long" }],
  ConsumerId: [122, { connectionId: "string", sessionId: "long", value: "long" }],
  ProducerId: [123, { connectionId: "string", value: "long", sessionId: "long" }],
  BrokerId: [124, { value: "string" }],
} as const;

/** Names for fields that hold one of several structures. */
export const FAMILIES = {
  Destination: ["Queue", "Topic", "TempQueue", "TempTopic"],
  TransactionId: ["LocalTransactionId", "XATransactionId"],
  AnyMessage: ["Message", "BytesMessage", "MapMessage", "ObjectMessage", "StreamMessage", "TextMessage", "BlobMessage"],
} as const;

export const ACK = {
  delivered: 0,
  poison: 1,
  consumed: 2,
  redelivered: 3,
  individual: 4,
  unmatched: 5,
  expired: 6,
} as const;
export const TRANSACTION = { begin: 0, commit: 2, rollback: 4 } as const;
export const DESTINATION = { add: 0, remove: 1 } as const;
export const NEWEST_VERSION = 12;
export const OLDEST_VERSION = 6;

export interface JavaException {
  readonly className?: string;
  readonly message?: string;
}

export type TypeName = keyof typeof STRUCTURES;
type Fields<N extends TypeName> = (typeof STRUCTURES)[N][1];

interface Plain {
  boolean: boolean;
  byte: number;
  int: number;
  long: number;
  string: string;
  magic: string;
  bytes: Buffer;
  exception: JavaException;
  array: readonly Structure[];
  any: Structure;
}

type ValueOf<Kind> = Kind extends `${infer Base}@${number}`
  ? ValueOf<Base>
  : Kind extends keyof Plain
    ? Plain[Kind]
    : Kind extends keyof typeof FAMILIES
      ? Structure<(typeof FAMILIES)[Kind][number]>
      : Kind extends TypeName
        ? Structure<Kind>
        : never;

/** A field that is left out is written as null, zero or false. Null is read as `undefined`. */
export type Structure<N extends TypeName = TypeName> = N extends TypeName
  ? { type: N } & { -readonly [K in keyof Fields<N>]?: ValueOf<Fields<N>[K]> }
  : never;
export type WireDestination = Structure<(typeof FAMILIES)["Destination"][number]>;
export type WireMessage = Structure<(typeof FAMILIES)["AnyMessage"][number]>;
/** What a frame may hold, once the greeting is over. */
export type Command = Structure<{ [N in TypeName]: Fields<N> extends typeof COMMAND ? N : never }[TypeName]>;
