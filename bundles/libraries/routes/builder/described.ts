// Made from the descriptions of steps and components by `npm run docs`.
import type { Bean, Count, Duration, Strategy } from "./values.ts";

export type BodyKeepingScheme =
  | "aws2-sqs"
  | "bean-validator"
  | "crypto"
  | "dataset"
  | "file"
  | "ftp"
  | "ftps"
  | "jms"
  | "activemq"
  | "amq"
  | "amqp"
  | "json-validator"
  | "kafka"
  | "log"
  | "metrics"
  | "mock"
  | "pgevent"
  | "rabbitmq"
  | "saga"
  | "seda"
  | "vm"
  | "sftp"
  | "smtp"
  | "smtps"
  | "spring-rabbitmq"
  | "stream"
  | "stub"
  | "validator";

export const PATTERN_KEEPING_SCHEMES: readonly string[] = [
  "bean",
  "class",
  "controlbus",
  "crypto",
  "dataset",
  "direct",
  "direct-vm",
  "nmr",
  "language",
  "log",
  "metrics",
  "mock",
  "saga",
];

export interface DescribedOptions {
  toD: {
    /** Sends this variable as the body. */
    readonly variableSend?: string;
    /** Puts the reply in this variable, and leaves the message as it was. */
    readonly variableReceive?: string;
    /** The endpoint. */
    readonly uri?: string;
    /** The id of an endpoint. */
    readonly ref?: string;
    /** Whether to ask for a reply. */
    readonly pattern?: "InOnly" | "InOut";
    /** The only schemes that a computed endpoint may have. */
    readonly allowedSchemes?: string | readonly string[];
    /** How many computed endpoints are kept open. */
    readonly cacheSize?: Count;
    /** Skips an endpoint that cannot be made. */
    readonly ignoreInvalidEndpoints?: boolean;
    /** Skips an endpoint that cannot be made. */
    readonly ignoreInvalidEndpoint?: boolean;
  };
  wireTap: {
    /** Sends this variable as the body. */
    readonly variableSend?: string;
    /** Puts the reply in this variable, and leaves the message as it was. */
    readonly variableReceive?: string;
    /** The endpoint. */
    readonly uri?: string;
    /** The id of an endpoint. */
    readonly ref?: string;
    /** Whether to ask for a reply. */
    readonly pattern?: "InOnly" | "InOut";
    /** The only schemes that a computed endpoint may have. */
    readonly allowedSchemes?: string | readonly string[];
    /** How many computed endpoints are kept open. */
    readonly cacheSize?: Count;
    /** Skips an endpoint that cannot be made. */
    readonly ignoreInvalidEndpoints?: boolean;
    /** A processor to run on each copy first. */
    readonly onPrepare?: Bean;
    /** Keeps the message in the journal if its source cannot deliver again, as an HTTP caller or a timer cannot. */
    readonly durable?: boolean;
    /** Starts from a copy of the message, not from an empty one. */
    readonly copy?: boolean;
    /** Reads the uri as Simple. */
    readonly dynamicUri?: boolean;
  };
  routingSlip: {
    /** The only schemes that a computed endpoint may have. */
    readonly allowedSchemes?: string | readonly string[];
    /** How many computed endpoints are kept open. */
    readonly cacheSize?: Count;
    /** Skips an endpoint that cannot be made. */
    readonly ignoreInvalidEndpoints?: boolean;
    /** What separates the endpoints. */
    readonly uriDelimiter?: string;
  };
  pollEnrich: {
    /** A bean that merges messages. */
    readonly aggregationStrategy?: Strategy;
    /** The bean's method that merges two bodies. */
    readonly aggregationStrategyMethodName?: string;
    /** Calls that method for the first message too. */
    readonly aggregationStrategyMethodAllowNull?: boolean;
    /** The only schemes that a computed endpoint may have. */
    readonly allowedSchemes?: string | readonly string[];
    /** How many computed endpoints are kept open. */
    readonly cacheSize?: Count;
    /** Skips an endpoint that cannot be made. */
    readonly ignoreInvalidEndpoints?: boolean;
    /** Sends this variable as the body. */
    readonly variableSend?: string;
    /** Puts the reply in this variable, and leaves the message as it was. */
    readonly variableReceive?: string;
    /** The endpoint, in place of an expression. */
    readonly uri?: string;
    /** The id of an endpoint. */
    readonly ref?: string;
    /** Calls the strategy after a failure too. */
    readonly aggregateOnException?: boolean;
    /** How long to wait for a message; 0 not at all, -1 without limit. */
    readonly timeout?: Duration;
  };
  claimCheck: {
    /** A bean that merges messages. */
    readonly aggregationStrategy?: Strategy;
    /** The bean's method that merges two bodies. */
    readonly aggregationStrategyMethodName?: string;
    /** Calls that method for the first message too. */
    readonly aggregationStrategyMethodAllowNull?: boolean;
    /** Stores the message, or merges a stored one back. */
    readonly operation?: "Get" | "GetAndRemove" | "Set" | "Push" | "Pop";
    /** The name to store it under, in Simple. */
    readonly key?: string;
    /** What to merge back, such as body or header:user*. */
    readonly filter?: string;
  };
  loop: {
    /** Starts each round from the message as it came. */
    readonly copy?: boolean;
    /** The expression is a predicate that is tested before each round. */
    readonly doWhile?: boolean;
    /** Ends the loop when a drain begins. */
    readonly breakOnShutdown?: boolean;
  };
  throttle: {
    /** The period in which that many may pass. */
    readonly timePeriodMillis?: Duration;
    /** Fails a message that would have to wait. */
    readonly rejectExecution?: boolean;
    /** The limit, in place of an expression. */
    readonly maximumRequestsPerPeriod?: Count;
    /** Limits the rate, or the messages in flight. */
    readonly mode?: "TotalRequests" | "ConcurrentRequests";
  };
  rateLimit: {
    /** The NAME of a file ratelimit-NAME.cfg. */
    readonly name?: string;
    /** Fails a message that would have to wait. */
    readonly rejectExecution?: boolean;
  };
  split: {
    /** A bean that merges messages. */
    readonly aggregationStrategy?: Strategy;
    /** The bean's method that merges two bodies. */
    readonly aggregationStrategyMethodName?: string;
    /** Calls that method for the first message too. */
    readonly aggregationStrategyMethodAllowNull?: boolean;
    /** A processor to run on each copy first. */
    readonly onPrepare?: Bean;
    /** Starts a branch without waiting for the one before. */
    readonly parallelProcessing?: boolean;
    /** How many parallel branches may run at once; 20 by default. */
    readonly concurrency?: Count;
    /** A thread pool, whose size is taken as the concurrency. */
    readonly executorService?: string;
    /** Takes parts as they are read, and merges parallel results as they come. */
    readonly streaming?: boolean;
    /** Starts no further branch after a failure. */
    readonly stopOnException?: boolean;
    /** A branch's handled failure ends the whole exchange. */
    readonly shareUnitOfWork?: boolean;
    /** How long to wait for parallel branches; 0 for no limit. */
    readonly timeout?: Duration;
    /** What separates the parts of a text; false for none, single to keep any value whole. */
    readonly delimiter?: string;
  };
  multicast: {
    /** A bean that merges messages. */
    readonly aggregationStrategy?: Strategy;
    /** The bean's method that merges two bodies. */
    readonly aggregationStrategyMethodName?: string;
    /** Calls that method for the first message too. */
    readonly aggregationStrategyMethodAllowNull?: boolean;
    /** A processor to run on each copy first. */
    readonly onPrepare?: Bean;
    /** Starts a branch without waiting for the one before. */
    readonly parallelProcessing?: boolean;
    /** How many parallel branches may run at once; 20 by default. */
    readonly concurrency?: Count;
    /** A thread pool, whose size is taken as the concurrency. */
    readonly executorService?: string;
    /** Takes parts as they are read, and merges parallel results as they come. */
    readonly streaming?: boolean;
    /** Starts no further branch after a failure. */
    readonly stopOnException?: boolean;
    /** A branch's handled failure ends the whole exchange. */
    readonly shareUnitOfWork?: boolean;
    /** How long to wait for parallel branches; 0 for no limit. */
    readonly timeout?: Duration;
  };
  recipientList: {
    /** A bean that merges messages. */
    readonly aggregationStrategy?: Strategy;
    /** The bean's method that merges two bodies. */
    readonly aggregationStrategyMethodName?: string;
    /** Calls that method for the first message too. */
    readonly aggregationStrategyMethodAllowNull?: boolean;
    /** A processor to run on each copy first. */
    readonly onPrepare?: Bean;
    /** Starts a branch without waiting for the one before. */
    readonly parallelProcessing?: boolean;
    /** How many parallel branches may run at once; 20 by default. */
    readonly concurrency?: Count;
    /** A thread pool, whose size is taken as the concurrency. */
    readonly executorService?: string;
    /** Takes parts as they are read, and merges parallel results as they come. */
    readonly streaming?: boolean;
    /** Starts no further branch after a failure. */
    readonly stopOnException?: boolean;
    /** A branch's handled failure ends the whole exchange. */
    readonly shareUnitOfWork?: boolean;
    /** How long to wait for parallel branches; 0 for no limit. */
    readonly timeout?: Duration;
    /** The only schemes that a computed endpoint may have. */
    readonly allowedSchemes?: string | readonly string[];
    /** How many computed endpoints are kept open. */
    readonly cacheSize?: Count;
    /** Skips an endpoint that cannot be made. */
    readonly ignoreInvalidEndpoints?: boolean;
    /** What separates the endpoints; false for none. */
    readonly delimiter?: string;
  };
  aggregate: {
    /** A bean that merges messages. */
    readonly aggregationStrategy?: Strategy;
    /** The bean's method that merges two bodies. */
    readonly aggregationStrategyMethodName?: string;
    /** Calls that method for the first message too. */
    readonly aggregationStrategyMethodAllowNull?: boolean;
    /** Collects the exchanges in a list, in place of a strategy. */
    readonly groupExchanges?: boolean;
    /** Where open groups are kept: a bean, jdbc:DATASOURCE or journal:. By default the journal, or a cluster's database. */
    readonly aggregationRepository?: Bean;
    /** Completes a group of this many. */
    readonly completionSize?: Count;
    /** Completes a group that has had no message for this long. */
    readonly completionTimeout?: Duration;
    /** Completes all groups this often. */
    readonly completionInterval?: Duration;
    /** Completes all groups at the end of the source's batch. */
    readonly completionFromBatchConsumer?: boolean;
    /** Completes all other groups when a new one starts. */
    readonly completionOnNewCorrelationGroup?: boolean;
    /** Tests the incoming message for completion, not the merged one. */
    readonly eagerCheckCompletion?: boolean;
    /** Drops a message that has no key. */
    readonly ignoreInvalidCorrelationKeys?: boolean;
    /** Refuses messages for this many of the latest completed keys; 0 for all. */
    readonly closeCorrelationKeyOnCompletion?: Count;
    /** Drops a group that times out. */
    readonly discardOnCompletionTimeout?: boolean;
    /** Drops a group whose strategy fails. */
    readonly discardOnAggregationFailure?: boolean;
    /** Completes all groups at a drain, instead of handing them on. */
    readonly forceCompletionOnStop?: boolean;
    /** Does not keep the last message's sender waiting for the group's steps, and runs those of 10 groups at once. */
    readonly parallelProcessing?: boolean;
    /** A thread pool, whose size is how many groups are sent at once. */
    readonly executorService?: string;
  };
  idempotentConsumer: {
    /** Where keys are kept: a bean, jdbc:DATASOURCE or journal:. By default the journal, or a cluster's database. */
    readonly idempotentRepository?: Bean;
    /** Reserves the key before the steps run, so that a duplicate waits for their outcome. */
    readonly eager?: boolean;
    /** Confirms the key after its own steps, not when the exchange ends. */
    readonly completionEager?: boolean;
    /** Skips its steps for a duplicate. Otherwise it only sets the property CamelDuplicateMessage. */
    readonly skipDuplicate?: boolean;
    /** Frees the key of a message that failed. */
    readonly removeOnFailure?: boolean;
  };
  batchConfig: {
    /** Drops a message that has no place in the order. */
    readonly ignoreInvalidExchanges?: boolean;
    /** Sorts and sends when this many have come. */
    readonly batchSize?: Count;
    /** Or this long after the first. */
    readonly batchTimeout?: Duration;
    /** Keeps messages with equal keys. */
    readonly allowDuplicates?: boolean;
    /** Sends the highest first. */
    readonly reverse?: boolean;
  };
  streamConfig: {
    /** Drops a message that has no place in the order. */
    readonly ignoreInvalidExchanges?: boolean;
    /** The most messages that may wait. */
    readonly capacity?: Count;
    /** How long a message waits for those before it. */
    readonly timeout?: Duration;
    /** Fails a message that comes after a later one was sent. */
    readonly rejectOld?: boolean;
  };
  failover: {
    /** Starts each message at the next branch, and goes round. */
    readonly roundRobin?: boolean;
    /** Starts each message at the last branch that worked, and goes round. */
    readonly sticky?: boolean;
    /** With roundRobin, how many messages in a row start at each branch, such as 3,1. */
    readonly turns?: string;
    /** The most further branches to try; -1 for no limit. */
    readonly maximumFailoverAttempts?: Count;
  };
  resilience4jConfiguration: {
    /** The percentage of failed calls that opens it. */
    readonly failureRateThreshold?: Count;
    /** How many of the latest calls, or seconds, count. */
    readonly slidingWindowSize?: Count;
    /** Whether slidingWindowSize is calls or seconds. */
    readonly slidingWindowType?: "COUNT_BASED" | "TIME_BASED";
    /** Fewer calls in the window do not open it. */
    readonly minimumNumberOfCalls?: Count;
    /** How long it stays open. A bare number below 100 is seconds, and one above 3600 is ms. */
    readonly waitDurationInOpenState?: Duration;
    /** The calls that then test the target. */
    readonly permittedNumberOfCallsInHalfOpenState?: Count;
    /** It opens again if the test takes longer; 0 never. */
    readonly maxWaitDurationInHalfOpenState?: Duration;
    /** The percentage of slow calls that opens it. */
    readonly slowCallRateThreshold?: Count;
    /** A call that takes longer is slow. A bare number below 100 is seconds, and one above 3600 is ms. */
    readonly slowCallDurationThreshold?: Duration;
    /** Cuts the steps off after timeoutDuration. */
    readonly timeoutEnabled?: boolean;
    /** How long the steps may take. */
    readonly timeoutDuration?: Duration;
    /** Limits the calls that are under way at once. */
    readonly bulkheadEnabled?: boolean;
    /** The most calls at once. */
    readonly bulkheadMaxConcurrentCalls?: Count;
    /** How long a further call waits for a place. */
    readonly bulkheadMaxWaitDuration?: Duration;
    /** The only classes of failure that count. */
    readonly recordException?: string | readonly string[];
    /** Classes of failure that say nothing of the target. */
    readonly ignoreException?: string | readonly string[];
  };
  saga: {
    /** The endpoint that undoes these steps. */
    readonly compensation?: string;
    /** The endpoint that is told when the whole saga has succeeded. */
    readonly completion?: string;
    /** Whether it joins the message's saga, begins one, or runs outside any. */
    readonly propagation?: "REQUIRED" | "REQUIRES_NEW" | "MANDATORY" | "SUPPORTS" | "NOT_SUPPORTED" | "NEVER";
    /** MANUAL leaves a saga that it begins open, for saga:complete or saga:compensate. */
    readonly completionMode?: "AUTO" | "MANUAL";
    /** The saga is compensated if it is still open after this long. */
    readonly timeout?: Duration;
  };
  onCompletion: {
    /** Runs only after a success. */
    readonly onCompleteOnly?: boolean;
    /** Runs only after a failure. */
    readonly onFailureOnly?: boolean;
    /** Starts from the message as it arrived. */
    readonly useOriginalMessage?: boolean;
    /** Runs on a copy, without keeping the reply waiting. */
    readonly parallelProcessing?: boolean;
    /** BeforeConsumer lets it change the reply. */
    readonly mode?: "AfterConsumer" | "BeforeConsumer";
  };
  redeliveryPolicy: {
    /** Further tries of the failing step; -1 for no limit. */
    readonly maximumRedeliveries?: Count;
    /** The pause before a further try. */
    readonly redeliveryDelay?: Duration;
    /** Multiplies the pause each time. */
    readonly useExponentialBackOff?: boolean;
    /** What the pause is multiplied by. */
    readonly backOffMultiplier?: Count;
    /** The longest pause. */
    readonly maximumRedeliveryDelay?: Duration;
    /** Varies the pause at random. */
    readonly useCollisionAvoidance?: boolean;
    /** By how much, as a fraction. */
    readonly collisionAvoidanceFactor?: Count;
    /** Pauses by try, such as 1:100;5:2000. */
    readonly delayPattern?: string;
    /** Makes no further tries. */
    readonly disableRedelivery?: boolean;
    /** Goes on trying during a drain. */
    readonly allowRedeliveryWhileStopping?: boolean;
    /** The level at which each try is logged. */
    readonly retryAttemptedLogLevel?: "TRACE" | "DEBUG" | "INFO" | "WARN" | "ERROR" | "OFF";
    /** Logs each try. */
    readonly logRetryAttempted?: boolean;
    /** Logs failures that are handled. */
    readonly logHandled?: boolean;
    /** Logs failures that the route continues after. */
    readonly logContinued?: boolean;
  };
}
