import type { BundleContext, Needs, Place } from "caravanserai";
import type { Awaitable } from "./site.ts";
import type { Surroundings } from "./surroundings.ts";

/** A front end's beans, once they exist. */
export interface Beans {
  get(id: string): unknown;
  /** An instance of a class that `requireClass` has accepted. */
  instantiate(className: string): Awaitable<unknown>;
}

/** What surrounds a bundle's contexts: placeholders and beans. A front end makes one at `prepare`. */
export interface Environment {
  /**
   * Fills `{{placeholders}}`. The engine calls it on every text that holds `{{`, and reports what it throws. In a URI,
   * an option's value stays one value.
   */
  fill?(text: string, at: Place | undefined, isUri?: boolean): string;
  /** What opens a placeholder, if that is not `{{`. */
  readonly placeholderPrefix?: string;
  property?(key: string): string | undefined;
  /** By id. `scheme` is that of the bean's `LibraryClass`. */
  readonly beans?: ReadonlyMap<string, { readonly scheme?: string }>;
  /** A step names a class that the engine does not know (`beanType`, `#class:`). Throws CLASS_MISSING. */
  requireClass?(className: string, at: Place | undefined): Awaitable<void>;
  /** The user's class, or object, behind a bean's id or a class name, where that is known before the beans are made. */
  exportOf?(idOrClass: string): unknown;
  boundClassesOf?(idOrClass: string): ReadonlyMap<string, string>;
  readonly surroundings?: Omit<Surroundings, "made">;
  /** Read after the contexts are checked, so `requireClass` may add to it. */
  readonly needs?: Needs;
  /** Creates the beans, before the routes are compiled. */
  start?(ctx: BundleContext, services: Readonly<Record<string, unknown>>): Awaitable<Beans>;
}

/** Where a parameter of a bean's method comes from. */
export type ParameterSource =
  | "body"
  | "text"
  | "bytes"
  | "json"
  | "exchange"
  | "headers"
  | "properties"
  | "exception"
  | { readonly header: string }
  | { readonly property: string }
  | { readonly variable: string }
  | { readonly simple: string }
  | { readonly xpath: string; readonly namespaces?: Readonly<Record<string, string>>; readonly resultType?: string }
  | { readonly jsonpath: string };

/**
 * A bean's class declares `static parameters = { toSql: [{ xpath: "/partner/@id" }, { header: "user" }] }` in place of
 * Java's annotations.
 */
export type BeanParameters = Readonly<Record<string, readonly ParameterSource[]>>;
