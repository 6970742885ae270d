import type { AggregateFunction, ExchangeFunction } from "../exchange.ts";
import type { Computed, Condition } from "./expressions.ts";

/** Milliseconds, or text such as `"5s"` or a `{{placeholder}}`. */
export type Duration = number | string;
/** A number, or a `{{placeholder}}`. */
export type Count = number | `${string}{{${string}}}${string}`;
export type LogLevel = "TRACE" | "DEBUG" | "INFO" | "WARN" | "ERROR" | "OFF";
/** A class of errors, or a Java class name such as `"IOException"`. */
export type ErrorClass = string | (abstract new (...values: never[]) => Error);

/** A function, an object with an `aggregate` method, or the name of a service or `#class:`. */
export type Strategy = AggregateFunction | { aggregate: AggregateFunction } | string;

/** The part of the Standard Schema interface that zod, valibot and arktype share. */
export interface Schema<Output = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => unknown;
    readonly types?: { readonly output: Output } | undefined;
  };
}

export interface RouteOptions {
  readonly id?: string;
  readonly description?: string;
  readonly autoStartup?: boolean | string;
  readonly startupOrder?: number;
}

export interface FanOutOptions {
  readonly aggregationStrategy?: Strategy;
  readonly parallelProcessing?: boolean;
  /** How many branches may run at once. */
  readonly concurrency?: number;
  readonly stopOnException?: boolean;
  readonly streaming?: boolean;
  readonly timeout?: Duration;
}

export interface RecipientOptions extends FanOutOptions {
  readonly delimiter?: string;
  readonly ignoreInvalidEndpoints?: boolean;
}

export interface SlipOptions {
  readonly uriDelimiter?: string;
  readonly ignoreInvalidEndpoints?: boolean;
}

export interface AggregateOptions<Body> {
  /** By default the result is the list of the bodies. */
  readonly aggregationStrategy?: Strategy;
  readonly completionSize?: Count | Computed<number, Body>;
  readonly completionTimeout?: Duration | Computed<number, Body>;
  readonly completionInterval?: Duration;
  readonly completionPredicate?: Condition<unknown>;
  readonly completionFromBatchConsumer?: boolean;
  readonly eagerCheckCompletion?: boolean;
  readonly discardOnCompletionTimeout?: boolean;
  readonly ignoreInvalidCorrelationKeys?: boolean;
  readonly closeCorrelationKeyOnCompletion?: Count;
  readonly aggregationRepository?: string | object;
}

export interface IdempotentOptions {
  /** By default the keys are kept in the journal. */
  readonly idempotentRepository?: string | object;
  readonly skipDuplicate?: boolean;
  readonly eager?: boolean;
  readonly removeOnFailure?: boolean;
}

export type Balancer<Body> =
  | "roundRobin"
  | "random"
  | "topic"
  | "failover"
  | { readonly weighted: readonly number[]; readonly roundRobin?: boolean }
  | { readonly sticky: Computed<unknown, Body> }
  | {
      readonly failover: readonly ErrorClass[];
      readonly maximumFailoverAttempts?: Count;
      readonly roundRobin?: boolean;
      readonly sticky?: boolean;
    };

export type Resequencing =
  | {
      readonly mode?: "batch";
      readonly batchSize?: Count;
      readonly batchTimeout?: Duration;
      readonly allowDuplicates?: boolean;
      readonly reverse?: boolean;
    }
  | { readonly mode: "stream"; readonly capacity?: Count; readonly timeout?: Duration; readonly rejectOld?: boolean };

export interface RedeliveryPolicy {
  readonly maximumRedeliveries?: Count;
  readonly redeliveryDelay?: Duration;
  readonly useExponentialBackOff?: boolean;
  readonly backOffMultiplier?: number;
  readonly maximumRedeliveryDelay?: Duration;
  readonly useCollisionAvoidance?: boolean;
  readonly delayPattern?: string;
  readonly retryAttemptedLogLevel?: LogLevel;
}

export interface ErrorHandlerOptions extends RedeliveryPolicy {
  readonly useOriginalMessage?: boolean;
  /** Runs before each further try. */
  readonly onRedelivery?: ExchangeFunction;
}

export interface ExceptionOptions extends ErrorHandlerOptions {
  readonly onWhen?: Condition<unknown>;
  /** The failure ends here, and the caller gets what these steps leave. */
  readonly handled?: boolean | Condition<unknown>;
  /** The route goes on after the step that failed. */
  readonly continued?: boolean | Condition<unknown>;
  readonly retryWhile?: Condition<unknown>;
}

export interface CompletionOptions {
  readonly onCompleteOnly?: boolean;
  readonly onFailureOnly?: boolean;
  readonly useOriginalMessage?: boolean;
  readonly onWhen?: Condition<unknown>;
}

export type FormatOptions = Readonly<Record<string, string | number | boolean | readonly string[]>>;
export type FormatName =
  | "json"
  | "csv"
  | "xstream"
  | "jacksonxml"
  | "base64"
  | "gzip"
  | (string & Record<never, never>);

export interface RestOptions {
  readonly id?: string;
  readonly consumes?: string;
  readonly produces?: string;
  readonly bindingMode?: "off" | "auto" | "json" | "xml" | "json_xml";
  readonly enableCORS?: boolean;
}

export interface RestParameter {
  readonly name: string;
  readonly type: "query" | "header" | "path" | "body";
  readonly required?: boolean;
  readonly defaultValue?: string;
  readonly allowableValues?: readonly string[];
}

export interface VerbOptions extends RestOptions {
  readonly description?: string;
  readonly params?: readonly RestParameter[];
}

export interface RestConfiguration extends Omit<RestOptions, "id" | "consumes" | "produces"> {
  readonly scheme?: "http" | "https";
  readonly host?: string;
  readonly port?: Count;
  readonly contextPath?: string;
  readonly clientRequestValidation?: boolean;
  /** Options of the HTTP server, such as an API key. */
  readonly endpointProperties?: Readonly<Record<string, string>>;
  readonly corsHeaders?: Readonly<Record<string, string>>;
}
