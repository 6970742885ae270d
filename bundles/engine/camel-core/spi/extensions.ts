import {
  serviceKey,
  type BundleContext,
  type Options,
  type Place,
  type Problem,
  type ServiceKey,
  type Services,
  type Values,
} from "caravanserai";
import type { Exchange, Expression } from "caravanserai/routes";
import type { IdempotentRepository } from "../state/keys.ts";
import type { Described } from "./options.ts";
import type { Awaitable, Evaluator, Predicate, PreparingSite, RunningSite, Site } from "./site.ts";
import type { LibraryBean } from "./surroundings.ts";

export interface LanguageSource<O extends Options = Options> {
  /** Trimmed, with placeholders filled and a `resource:` loaded. */
  readonly text: string;
  readonly options: Values<O>;
  /** The engine converts the value to it afterwards. */
  readonly resultType: string | undefined;
  readonly namespaces: Readonly<Record<string, string>>;
  /** `parts` when it is split: return an array, or an iterable, or an async iterable (of `Batch`es, for speed). */
  readonly use: "value" | "parts";
  readonly definition: Expression;
}

/**
 * Both functions run at `prepare` too, so they acquire nothing. `trim`, `resultType` and `id` are the engine's options.
 */
export interface Language<O extends Options = Options> extends Described<O> {
  readonly names: readonly string[];
  readonly summary: string;
  /**
   * Apart from the Simple in it, no expression can read the clock or what other messages write. So its step may run
   * before the earlier files of a folder are routed.
   */
  readonly readsOnlyMessage?: boolean;
  expression(source: LanguageSource<O>, site: Site): Awaitable<Evaluator>;
  /** Without it, the expression's value is tested by Camel's rules. */
  predicate?(source: LanguageSource<O>, site: Site): Awaitable<Predicate>;
}

/** Each returns the new body, or a promise of it. A returned `Readable` is kept so that it can be read again. */
export interface Codec {
  marshal?(x: Exchange): unknown;
  unmarshal?(x: Exchange): unknown;
}

export interface DataFormat<O extends Options = Options> extends Described<O> {
  readonly names: readonly string[];
  readonly summary: string;
  /** `direction` is the one that the step will use, for a format whose two need different things. */
  prepare?(options: Values<O>, site: PreparingSite, direction: keyof Codec): unknown;
  create(options: Values<O>, site: RunningSite, direction: keyof Codec): Awaitable<Codec>;
  /** What makes an object of this class from a value, if the format knows its shape. It runs at `prepare` too. */
  converterTo?(className: string, site: Site): Promise<((value: unknown, x: Exchange) => unknown) | undefined>;
}

/** The property that holds the failure, as masked text, while an exchange is sent to a dead letter channel. */
export const DEAD_LETTER_CAUSE = "SeraiDeadLetterCause";
/**
 * Set with it: the `RouteAddress` of the route that took the message in. Absent for a part, a copy or an aggregate,
 * which no route starts with.
 */
export const DEAD_LETTER_ROUTE = "SeraiDeadLetterRoute";

/** Serves `idempotentRepository="NAME:where"`. */
export interface RepositoryKind {
  readonly names: readonly string[];
  prepare(where: string, site: PreparingSite): unknown;
  /**
   * `name` tells this step's keys from those of others. Keys that are stored under `formerName` must be moved to it.
   */
  create(where: string, name: string, site: RunningSite, formerName?: string): Awaitable<IdempotentRepository>;
}

/** Stands in for well-known Java classes, such as data sources and connection factories. */
export interface LibraryClass {
  /** Full class names. */
  readonly names: readonly string[];
  readonly summary: string;
  /** Beans of this class are configured components: their id is a scheme, served by the component of this scheme. */
  readonly scheme?: string;
  /** Why its beans do nothing here. Each gets a warning. */
  readonly withoutEffect?: string;
  /** Under `serai check`, what is wrong with the properties that a bean has as text. */
  check?(texts: Readonly<Record<string, string>>, at: Place): Problem | undefined;
  /** Called when the bundle that defines the bean starts. */
  create(bean: LibraryBean, ctx: BundleContext): unknown;
}

export function language<const O extends Options>(description: Language<O>): Language {
  return description as unknown as Language;
}

export function dataFormat<const O extends Options>(description: DataFormat<O>): DataFormat {
  return description as unknown as DataFormat;
}

// Each is found by the property `name`. Features declare `language:NAME`, `dataformat:NAME`, `repository:NAME` and
// `class:NAME`.
export const Language: ServiceKey<Language> = serviceKey("camel.Language");
export const DataFormat: ServiceKey<DataFormat> = serviceKey("camel.DataFormat");
export const RepositoryKind: ServiceKey<RepositoryKind> = serviceKey("camel.RepositoryKind");
export const LibraryClass: ServiceKey<LibraryClass> = serviceKey("camel.LibraryClass");

/** Registers a language, data format, step kind or library class under each of its names. */
export function registerNamed<T extends { readonly names: readonly string[] }>(
  services: Services,
  key: ServiceKey<T>,
  description: T,
): void {
  for (const name of description.names) services.register(key, description, { name });
}
