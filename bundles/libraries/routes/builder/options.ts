import type { ExchangeFunction } from "../exchange.ts";
import type { Settings } from "../model.ts";
import type { DescribedOptions } from "./described.ts";
import type { Computed, Condition, Source } from "./expressions.ts";
import type { Count, Duration } from "./values.ts";

export type { Count, Duration, Strategy } from "./values.ts";

/** The options of a step or one of its parts, without those that the builder sets itself. */
export type StepOptions<Name extends keyof DescribedOptions, Taken extends string = never> = Omit<
  DescribedOptions[Name],
  Taken
>;

export type LogLevel = "TRACE" | "DEBUG" | "INFO" | "WARN" | "ERROR" | "OFF";
/** A class of errors, or a Java class name such as `"IOException"`. */
export type ErrorClass = string | (abstract new (...values: never[]) => Error);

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

/** What a step of any kind may hold. Its description says which of these it takes. */
export interface StepDetails<Body> {
  readonly options?: Settings;
  readonly expression?: Source<unknown, Body>;
  readonly expressions?: Readonly<Record<string, Source<unknown, Body>>>;
  readonly parts?: Readonly<Record<string, Settings>>;
  readonly exceptions?: readonly ErrorClass[];
}

export type FanOutOptions = StepOptions<"multicast">;
export type SplitOptions = StepOptions<"split">;
export type RecipientOptions = StepOptions<"recipientList">;
export type SlipOptions = StepOptions<"routingSlip">;
export type IdempotentOptions = StepOptions<"idempotentConsumer">;

/** Without a strategy, the result is the list of the bodies. */
export interface AggregateOptions<Body> extends StepOptions<"aggregate", "completionSize" | "completionTimeout"> {
  readonly completionSize?: Count | Computed<number, Body>;
  readonly completionTimeout?: Duration | Computed<number, Body>;
  readonly completionPredicate?: Condition<unknown>;
}

export interface ThrottleOptions<Body> extends StepOptions<
  "throttle",
  "timePeriodMillis" | "maximumRequestsPerPeriod"
> {
  readonly period?: Duration;
  /** Messages with different values have limits of their own. */
  readonly per?: Computed<unknown, Body>;
}

export interface BreakerOptions extends StepOptions<"resilience4jConfiguration"> {
  /** Lets the route's error handler see what fails here. */
  readonly inheritErrorHandler?: boolean;
}

export interface SagaOptions<Body> extends StepOptions<"saga"> {
  /** Values that are stored with the saga, and become headers of its compensation and completion. */
  readonly options?: Readonly<Record<string, Source<unknown, Body>>>;
}

export type Balancer<Body> =
  | "roundRobin"
  | "random"
  | "topic"
  | "failover"
  | { readonly weighted: readonly number[]; readonly roundRobin?: boolean }
  | { readonly sticky: Computed<unknown, Body> }
  | ({ readonly failover: readonly ErrorClass[] } & StepOptions<"failover">);

export type Resequencing =
  | ({ readonly mode?: "batch" } & StepOptions<"batchConfig">)
  | ({ readonly mode: "stream" } & StepOptions<"streamConfig">);

export type RedeliveryPolicy = StepOptions<"redeliveryPolicy">;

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

export interface CompletionOptions extends StepOptions<"onCompletion"> {
  readonly onWhen?: Condition<unknown>;
}

export type FormatOptions = Readonly<Record<string, string | number | boolean | object>>;
export type FormatName =
  | "json"
  | "csv"
  | "xstream"
  | "jacksonxml"
  | "base64"
  | "gzip"
  | "zipFile"
  | "pgp"
  | "xlsx"
  | "bindy"
  | (string & Record<never, never>);

export interface RestOptions {
  readonly id?: string;
  readonly consumes?: string;
  readonly produces?: string;
  readonly bindingMode?: "off" | "auto" | "json" | "xml" | "json_xml";
  readonly enableCORS?: boolean;
}

export interface OpenApiOptions {
  /** `ignore` for operations whose routes are in another bundle, or not written yet. */
  readonly missingOperation?: "fail" | "ignore";
  /** Serves the contract itself at this path. */
  readonly apiContextPath?: string;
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
  /** Serves an OpenAPI description at this path. */
  readonly apiContextPath?: string;
  readonly clientRequestValidation?: boolean;
  readonly clientResponseValidation?: boolean;
  /** Options of the HTTP server, such as an API key. */
  readonly endpointProperties?: Readonly<Record<string, string>>;
  readonly corsHeaders?: Readonly<Record<string, string>>;
}
