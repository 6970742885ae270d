import {
  compileSelector,
  plainValue,
  valueText,
  type Message,
  type Selector,
  type Value,
} from "caravanserai/activemq-broker";
import type { Table } from "caravanserai/amqp-codec";
import { forgetOldest } from "caravanserai/internal";

export const EXCHANGE_TYPES: readonly string[] = ["direct", "fanout", "topic", "headers"];
/** The argument of a binding or a consumer by which Qpid's client passes a JMS selector. */
export const SELECTOR = "x-filter-jms-selector";
const MOST_CACHED_KEYS = 10_000;

export interface ExchangeSettings {
  readonly type: string;
  readonly durable: boolean;
  readonly autoDelete: boolean;
  readonly internal: boolean;
  readonly alternate: string | undefined;
}

export interface Binding {
  readonly exchange: string;
  readonly kind: "queue" | "temp-queue" | "exchange";
  readonly name: string;
  readonly key: string;
  readonly arguments: Table;
}

export function bindingId({ exchange, kind, name, key, arguments: table }: Binding): string {
  return JSON.stringify([
    exchange,
    kind,
    name,
    key,
    ...[...table.keys()].sort().map((field) => [field, valueText(table.get(field)!)]),
  ]);
}

export function selectorIn(table: Table): string | undefined {
  return valueText(table.get(SELECTOR) ?? "") || undefined;
}

const selectors = new WeakMap<Binding, Selector | undefined>();

/** Whether the binding has no selector, or one that takes the message. */
export function selects(binding: Binding, message: () => Message): boolean {
  if (binding.arguments.size === 0) return true;
  if (!selectors.has(binding)) selectors.set(binding, compileSelector(selectorIn(binding.arguments)));
  return selectors.get(binding)?.matches(message()) ?? true;
}

const wordsOf = (key: string): string[] => (key === "" ? [] : key.split("."));

/** `*` is one word and `#` any number, anywhere. Only the latest `#` is ever retried, so no pattern takes long. */
export function matchesKey(pattern: string, key: string): boolean {
  const wanted = wordsOf(pattern);
  const words = wordsOf(key);
  let at = 0;
  let retry: [at: number, word: number] | undefined;
  for (let word = 0; word < words.length;) {
    if (wanted[at] === "#") retry = [++at, word];
    else if (wanted[at] === "*" || wanted[at] === words[word]) {
      at = at + 1;
      word = word + 1;
    } else if (retry) {
      at = retry[0];
      word = ++retry[1];
    } else return false;
  }
  return wanted.slice(at).every((rest) => rest === "#");
}

function isSame(one: Value, other: Value): boolean {
  return typeof plainValue(one) === typeof plainValue(other) && valueText(one) === valueText(other);
}

function matchesHeaders(wanted: Table, headers: Table): boolean {
  const mode = valueText(wanted.get("x-match") ?? "all");
  const tests = [...wanted].filter(
    ([name]) => name !== "x-match" && (mode.endsWith("-with-x") || !name.startsWith("x-")),
  );
  const passes = ([name, value]: [string, Value]): boolean =>
    headers.has(name) && (value === null || isSame(value, headers.get(name)!));
  return mode.startsWith("any") ? tests.some(passes) : tests.every(passes);
}

/** One exchange's bindings, and which of them a message takes. */
export class Exchange {
  readonly name: string;
  readonly settings: ExchangeSettings;
  readonly #byKey = new Map<string, Map<string, Binding>>();
  readonly #cache = new Map<string, Binding[]>();

  constructor(name: string, settings: ExchangeSettings) {
    this.name = name;
    this.settings = settings;
  }

  get unused(): boolean {
    return this.#byKey.size === 0;
  }

  get bindings(): Binding[] {
    return [...this.#byKey.values()].flatMap((group) => [...group.values()]);
  }

  add(id: string, binding: Binding): void {
    this.#byKey.set(binding.key, (this.#byKey.get(binding.key) ?? new Map<string, Binding>()).set(id, binding));
    this.#cache.clear();
  }

  remove(id: string, key: string): boolean {
    const group = this.#byKey.get(key);
    if (!group?.delete(id)) return false;
    if (group.size === 0) this.#byKey.delete(key);
    this.#cache.clear();
    return true;
  }

  match(key: string, headers: Table): readonly Binding[] {
    const { type } = this.settings;
    if (type === "direct") return [...(this.#byKey.get(key)?.values() ?? [])];
    const cacheKey = type === "topic" ? key : "";
    let bindings = this.#cache.get(cacheKey);
    if (!bindings) {
      bindings = this.bindings.filter((binding) => type !== "topic" || matchesKey(binding.key, key));
      this.#cache.set(cacheKey, bindings);
      forgetOldest(this.#cache, MOST_CACHED_KEYS);
    }
    return type === "headers" ? bindings.filter((binding) => matchesHeaders(binding.arguments, headers)) : bindings;
  }
}
