import { choice, duration, flag, integer, text, type Values } from "caravanserai";
import { noEffect, POLLING_OMITTED, refused, type Endpoint, type Omitted } from "caravanserai/camel-core";
import { ACCOUNT_OMITTED, accountOptions } from "../account.ts";

export const MOST_IN_BATCH = 10;

export const sqsOptions = {
  ...accountOptions,
  queueUrl: text({ doc: "The queue's address, which spares looking it up." }),
  queueOwnerAWSAccountId: text({ doc: "The account that owns the queue, if that is another." }),
  autoCreateQueue: flag({ doc: "Makes the queue if it is missing. A name that ends in `.fifo` makes a FIFO queue." }),

  concurrentConsumers: integer({ default: 1, min: 1, doc: "How many messages are routed at once; of a group, one." }),
  visibilityTimeout: integer({
    default: 30,
    min: 1,
    max: 43_200,
    doc: "For how many seconds a message is hidden from others. It is renewed while the work lasts.",
  }),
  waitTimeSeconds: integer({ default: 20, min: 1, max: 20, doc: "How long one request waits for messages." }),
  maxMessagesPerPoll: integer({ default: MOST_IN_BATCH, doc: "The most messages of one request, up to 10." }),
  maxAttempts: integer({ default: 7, min: 1, doc: "How often a failing message is tried before it is parked." }),
  retryDelay: duration({ default: "1s", doc: "The wait between those tries." }),

  delaySeconds: integer({ min: 0, max: 900, doc: "Hides a sent message for so long." }),
  messageGroupIdStrategy: choice(["useConstant", "useExchangeId", "usePropertyValue"], {
    doc: "A message's group. By default the property `CamelAwsMessageGroupId`; without that a FIFO queue has one group.",
  }),
  messageDeduplicationIdStrategy: choice(["useExchangeId", "useContentBasedDeduplication"], {
    default: "useExchangeId",
    doc: "By default each send to a FIFO queue has an id of its own. The other value lets the queue drop equal bodies.",
  }),
  messageHeaderExceededLimit: choice(["FAIL", "WARN", "WARN_ONCE", "IGNORE"], {
    default: "FAIL",
    doc: "What a message with more than 10 headers meets. All but `FAIL` send the first 10.",
  }),
};

export type SqsOptions = Values<typeof sqsOptions>;
export type SqsEndpoint = Endpoint<typeof sqsOptions>;

export const SQS_OMITTED: readonly Omitted[] = [
  ...ACCOUNT_OMITTED,
  ...POLLING_OMITTED,
  noEffect("A message is always kept hidden until it is settled.", "extendMessageVisibility"),
  noEffect("All attributes are fetched.", "attributeNames messageAttributeNames"),
  noEffect(
    "A message is always deleted once its route has succeeded, and never before.",
    "deleteAfterRead deleteIfFiltered",
  ),
  noEffect(
    "One request after another waits at the queue, so there is no schedule.",
    "delay initialDelay greedy timeUnit useFixedDelay concurrentRequestLimit",
  ),
  refused("The queue is read for as long as the route runs.", "repeatCount sendEmptyMessageWhenIdle sortAttributeName"),
  refused("Give the whole address in uriEndpointOverride.", "amazonAWSHost protocol"),
  refused(
    "Set the queue's attributes where it is defined. For a consumer there is visibilityTimeout.",
    `defaultVisibilityTimeout kmsDataKeyReusePeriodSeconds kmsMasterKeyId serverSideEncryptionEnabled delayQueue
    maximumMessageSize messageRetentionPeriod policy receiveMessageWaitTimeSeconds redrivePolicy`,
  ),
  refused("The endpoint only sends. For a batch, split the body.", "operation batchSeparator"),
  refused("Use removeHeaders.", "headerFilterStrategy"),
];

export const SQS_OMITTED_HEADERS: readonly Omitted[] = [
  refused("The endpoint only sends.", "CamelAwsSqsOperation"),
  noEffect(
    "It belongs to an operation that is not offered.",
    `CamelAwsSqsPrefix CamelAwsSqsNextToken CamelAwsSqsMaxResults CamelAwsSqsIsTruncated CamelAwsSqsFailedMessageCount
    CamelAwsSqsSuccessfulMessageCount`,
  ),
];
