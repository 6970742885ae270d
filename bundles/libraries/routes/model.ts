import type { Bound, Needs, Place, PrepareContext } from "caravanserai";
import type { ExchangeFunction } from "./exchange.ts";

/**
 * Attributes as written, in any spelling that Camel has had; the engine fills placeholders, then checks and converts them.
 * Where Camel takes the name of a bean (`ref`, `aggregationStrategy`, `idempotentRepository`), the object or function itself will do.
 */
export type Settings = Readonly<Record<string, unknown>>;

export interface Configured {
  readonly at?: Place;
  readonly options?: Settings;
}

export interface Expression extends Configured {
  /** `simple`, `constant`, `header`, `xpath` and so on; `function` for TypeScript. */
  readonly language: string;
  /** Untrimmed: the engine trims it unless the option `trim` is false. */
  readonly text?: string;
  /** With `function`. */
  readonly run?: ExchangeFunction;
  /** With `constant`, a value that is not text. */
  readonly value?: unknown;
  /** The XML prefixes in scope. */
  readonly namespaces?: Readonly<Record<string, string>>;
}

export interface DataFormatDefinition extends Configured {
  /** `csv`, `json` and so on; `ref` names one of the context's `dataFormats` in the option `ref`. */
  readonly name: string;
}

/** Every step has this one form, so that checks, diagrams and traces need to know no kind. */
export interface Step extends Configured {
  /** One of the names of a `StepKind`. */
  readonly kind: string;
  readonly id?: string;
  readonly description?: string;
  /** Its one unnamed expression or predicate. `process` takes a `function` expression in place of `ref`. */
  readonly expression?: Expression;
  /** Named ones, such as `onWhen`, `handled` or `correlationExpression`. */
  readonly expressions?: Readonly<Record<string, Expression>>;
  /** Children. `when` and `otherwise` are the children of `choice`; `doCatch` and `doFinally` come last among those of `doTry`. */
  readonly steps?: readonly Step[];
  /** Nested settings by element name, such as `redeliveryPolicy`, `batchConfig` or `roundRobin`. */
  readonly parts?: Readonly<Record<string, Configured>>;
  /** Class names, for `onException`, `doCatch` and a failover `loadBalance`. */
  readonly exceptions?: readonly string[];
  readonly dataFormat?: DataFormatDefinition;
  /** Passed untouched to a contributed kind. For `validate`, a Standard Schema in place of the predicate. */
  readonly data?: unknown;
}

export interface ErrorHandlerDefinition extends Configured {
  /** Options: `deadLetterUri`, `useOriginalMessage`, `onRedeliveryRef`, `redeliveryPolicyRef` and others. */
  readonly type: "default" | "deadLetter" | "none";
  readonly redeliveryPolicy?: Configured;
}

export interface FromDefinition {
  readonly uri: string;
  readonly id?: string;
  readonly at?: Place;
  /** Reaches the component as `endpoint.data`. */
  readonly data?: unknown;
}

export interface RouteDefinition extends Configured {
  /** Options: `autoStartup`, `startupOrder`, `errorHandlerRef` and others. */
  readonly id?: string;
  readonly description?: string;
  /** Camel 2 allows several. */
  readonly from: readonly FromDefinition[];
  /** The route's own `onException`, `onCompletion` and intercepts stand among them. */
  readonly steps: readonly Step[];
  readonly errorHandler?: ErrorHandlerDefinition;
  /** The data types of what it takes and gives. Options: `urn` and `validate`. */
  readonly inputType?: Configured;
  readonly outputType?: Configured;
}

/** A transformer between data types, or a validator of one. */
export interface TypeHandler extends Configured {
  /** Its element, such as `endpointTransformer` or `predicateValidator`. */
  readonly kind: string;
  readonly dataFormat?: DataFormatDefinition;
  readonly expression?: Expression;
}

export interface RestVerbDefinition extends Configured {
  /** In lower case. Options: `path` (or `uri`), `consumes`, `produces`, `bindingMode`, `type` and others. */
  readonly method: string;
  readonly id?: string;
  readonly description?: string;
  readonly params?: readonly Configured[];
  /** Its `to`, or the steps of its inline route. */
  readonly steps: readonly Step[];
}

export interface RestDefinition extends Configured {
  readonly id?: string;
  readonly verbs: readonly RestVerbDefinition[];
  /** A contract whose operations it serves. Options: `specification`, `missingOperation` and others. */
  readonly openApi?: Configured;
}

export interface RestConfigurationDefinition extends Configured {
  /** Key and value pairs by element name: `endpointProperty`, `componentProperty`, `corsHeaders` and the like. */
  readonly properties?: Readonly<Record<string, Readonly<Record<string, string>>>>;
}

/** Settings that circuit breakers share. One without an id is the default of the context's breakers. */
export interface BreakerConfiguration extends Configured {
  /** Its element, such as `resilience4jConfiguration`. */
  readonly kind: string;
  readonly id?: string | undefined;
}

export interface ContextDefinition extends Configured {
  /** Options: `autoStartup`, `errorHandlerRef` and others. The id is the bundle's name by default. */
  readonly id?: string;
  readonly routes: readonly RouteDefinition[];
  /** `onException`, `onCompletion` and intercepts for all its routes. */
  readonly handlers?: readonly Step[];
  readonly errorHandler?: ErrorHandlerDefinition;
  /** What `errorHandlerRef`, `redeliveryPolicyRef`, `ref:` and data format references name, by id. */
  readonly errorHandlers?: Readonly<Record<string, ErrorHandlerDefinition>>;
  readonly redeliveryPolicies?: Readonly<Record<string, Configured>>;
  readonly endpoints?: Readonly<Record<string, FromDefinition>>;
  readonly dataFormats?: Readonly<Record<string, DataFormatDefinition>>;
  readonly breakerConfigurations?: readonly BreakerConfiguration[];
  /** Each has the form of a `serviceCall` step. One without an id is the default of the context's calls. */
  readonly serviceCallConfigurations?: readonly Step[];
  readonly transformers?: readonly TypeHandler[];
  readonly validators?: readonly TypeHandler[];
  readonly rests?: readonly RestDefinition[];
  readonly restConfiguration?: RestConfigurationDefinition;
}

/** An item of a module's `routes` export. The items' shares are merged into one context. */
export interface ContextShare {
  toContext(): Partial<ContextDefinition>;
}

/** What a `routes` function may use. It runs before the bundle's `start`, so it acquires nothing. */
export type RoutesContext = Pick<
  PrepareContext,
  "bundle" | "home" | "log" | "logger" | "import" | "config" | "services"
>;

export type RouteList = ContextShare | readonly RouteList[];

/** The `routes` export as a function: `Routes<typeof needs>`. */
export type Routes<N extends Needs = Needs> = (
  ctx: RoutesContext,
  services: Bound<N>,
) => RouteList | Promise<RouteList>;
