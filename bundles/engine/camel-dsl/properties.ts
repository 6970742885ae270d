import { isProblem, type Place, type PrepareContext, type RawConfig } from "caravanserai";
import {
  asPlainText,
  bundleProperties,
  configuredValue,
  fillPlaceholders,
  markValue,
  missingProperty,
  placeholderValue,
  protectValues,
  splitPlaceholder,
  withoutMarks,
  withUsualDelimiters,
} from "caravanserai/camel-core";
import type { Evaluator } from "./evaluators.ts";
import { invalid, type Node, type Report } from "./node.ts";

// Where "${…}" may be either a placeholder or Simple, these are Simple unless a property has that very name.
const SIMPLE =
  /^((in|out)\.)?(body(As)?|headers?|headerAs|exchange(Id|Property)?|exception|property|variables?|routeId|camelId)($|[.[(?])|^(date|file|properties|bean|ref):/;

type Missing = (key: string, written: string) => string;

/** The attributes of Camel 2's `propertyPlaceholder` that say how `{{key}}` is written and looked up. */
export const STYLE_ATTRIBUTES = [
  "prefixToken",
  "suffixToken",
  "propertyPrefix",
  "propertySuffix",
  "fallbackToUnaugmentedProperty",
] as const;

export interface Decryption {
  /** Replaces each `ENC(…)` in the value of a key, or in a bean's text. */
  open(text: string, key?: string, protect?: (plain: string) => string): string;
  /** Such values may stand in the beans themselves. */
  readonly inBeans: boolean;
}

/** The values of a bundle's placeholders. One table serves Camel's `{{key}}` and the container's `${key}`. */
export class Properties {
  readonly #ctx: PrepareContext;
  readonly #overrides: RawConfig;
  readonly #configurations: RawConfig[] = [];
  readonly #values = new Map<string, string>();
  readonly #delimiters = new Map([["${", "}"]]);
  readonly #evaluators = new Map<string, Evaluator>();
  readonly style: Partial<Record<(typeof STYLE_ATTRIBUTES)[number], string>> = {};
  /** The configuration that a hint for a missing value names. */
  pid: string | undefined;
  decryption: Decryption | undefined;

  constructor(ctx: PrepareContext) {
    this.#ctx = ctx;
    this.#overrides = bundleProperties(ctx);
  }

  /** Later values stand over earlier ones. */
  add(values: Iterable<readonly [string, string]>): void {
    for (const [key, value] of values) this.#values.set(key, value);
  }

  /** Makes its keys stand over defaults that are spelled in another letter case. */
  noteConfiguration(config: RawConfig): void {
    this.#configurations.unshift(config);
  }

  addDelimiters(prefix = "${", suffix = "}", evaluator?: Evaluator): void {
    this.#delimiters.set(prefix, suffix);
    if (evaluator) this.#evaluators.set(prefix, evaluator);
  }

  readonly #written = (key: string): string | undefined => {
    const respelled = this.#configurations.some((config) => Object.hasOwn(config, key)) ? [] : this.#configurations;
    return (
      [this.#overrides, ...respelled]
        .map((config) => configuredValue(config, key))
        .find((value) => value !== undefined) ?? this.#values.get(key)
    );
  };

  #expanded(key: string): string | undefined {
    const value = this.#written(key);
    return value === undefined ? undefined : this.#expand(value, undefined, [key], (_key, written) => written);
  }

  #opened(value: string, key: string): string {
    return this.decryption?.open(value, key) ?? value;
  }

  readonly get = (key: string): string | undefined => {
    const value = this.#expanded(key);
    return value === undefined ? undefined : this.#opened(value, key);
  };

  #inUsualForm(text: string): string {
    const { prefixToken = "{{", suffixToken = "}}" } = this.style;
    return prefixToken === "{{" && suffixToken === "}}" ? text : withUsualDelimiters(text, prefixToken, suffixToken);
  }

  readonly #styled = (key: string): string | undefined => {
    const { propertyPrefix = "", propertySuffix = "", fallbackToUnaugmentedProperty } = this.style;
    const augmented = this.#expanded(propertyPrefix + key + propertySuffix);
    const value = augmented ?? (fallbackToUnaugmentedProperty === "false" ? undefined : this.#expanded(key));
    if (value === undefined) return undefined;
    return this.decryption?.open(this.#inUsualForm(value), key, asPlainText) ?? this.#inUsualForm(value);
  };

  readonly fill = (text: string, at: Place | undefined, isUri?: boolean): string =>
    fillPlaceholders(this.#inUsualForm(text), this.#styled, this.#ctx, at, { pid: this.pid, isUri });

  /**
   * Fills `${key}`, `${key:default}` and `${key:-default}`. A missing one is reported, and becomes `{{key}}`, which the
   * engine knows to be unfilled.
   */
  expand(text: string, at: Place, report: Report, isUri = false): string {
    const missing: Missing = (key, written) => {
      report(missingProperty(key, written, this.#ctx, at, this.pid));
      return `{{${key}}}`;
    };
    try {
      if (isUri) return protectValues(this.#expand(text, at, [], missing, markValue));
      const expanded = this.#expand(text, at, [], missing);
      return this.decryption?.inBeans && text.includes("ENC(") ? this.decryption.open(expanded) : expanded;
    } catch (error) {
      if (!isProblem(error)) throw error;
      report(error);
      return text;
    }
  }

  expandAttributes(node: Node, report: Report, deep = false): Node {
    const attributes = Object.fromEntries(
      Object.entries(node.attributes).map(([name, value]) => [
        name,
        this.expand(value, node.at, report, /^uri$|Uri$/.test(name)),
      ]),
    );
    return {
      ...node,
      attributes,
      children: deep ? node.children.map((child) => this.expandAttributes(child, report, true)) : node.children,
    };
  }

  #expand(
    text: string,
    at: Place | undefined,
    through: readonly string[],
    missing: Missing,
    mark: (value: string) => string = String,
  ): string {
    let result = text;
    for (const [prefix, suffix] of this.#delimiters) {
      // From the last opening backwards, so that inner placeholders come first and values are not scanned twice.
      for (
        let start = result.lastIndexOf(prefix);
        start >= 0;
        start = start === 0 ? -1 : result.lastIndexOf(prefix, start - 1)
      ) {
        const end = result.indexOf(suffix, start + prefix.length);
        if (end < 0) continue;
        const written = result.slice(start, end + suffix.length);
        const content = withoutMarks(result.slice(start + prefix.length, end));
        const evaluator = this.#isSimple(content) ? undefined : this.#evaluators.get(prefix);
        const lookup = (key: string): string | undefined =>
          this.#written(key) === undefined
            ? placeholderValue(key, this.#written, this.#ctx)
            : this.#valueOf(written, key, at, through, missing, String);
        const value = evaluator
          ? (evaluator(content, lookup) ?? missing(content, written))
          : this.#valueOf(written, content, at, through, missing, mark);
        result = result.slice(0, start) + (value === written ? value : mark(value)) + result.slice(end + suffix.length);
      }
    }
    return result;
  }

  #isSimple(content: string): boolean {
    return SIMPLE.test(content) && this.#written(content) === undefined;
  }

  #valueOf(
    written: string,
    content: string,
    at: Place | undefined,
    through: readonly string[],
    missing: Missing,
    mark: (value: string) => string,
  ): string {
    const [key, fallback] = splitPlaceholder(content);
    if (this.#isSimple(content)) return written;
    if (through.includes(key))
      throw invalid(
        at ?? { file: "placeholders" },
        `The placeholder ${written} refers to itself.`,
        [...through, key].join(" -> "),
      );
    const own = this.#written(key);
    const value =
      own === undefined
        ? (placeholderValue(key, this.#written, this.#ctx, fallback !== undefined) ?? process.env[key])
        : this.#expand(own, at, [...through, key], missing, mark);
    if (value !== undefined) return this.#opened(value, key);
    if (fallback !== undefined) return fallback.replace(/^-(?!\d+$)/, "");
    return missing(key, written);
  }
}
