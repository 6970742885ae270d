import { isList, isNothing } from "caravanserai/values";
import { fieldOf, hasFields } from "./paths.ts";

/** What the names in a statement stand for, during one run of it. */
export class Scope {
  /** Those of `bind` and `foreach`. */
  readonly bound = new Map<string, unknown>();
  readonly #parameter: unknown;

  constructor(parameter: unknown) {
    this.#parameter = isList(parameter) ? { list: parameter, collection: parameter, array: parameter } : parameter;
    this.bound.set("_parameter", this.#parameter ?? null);
  }

  /** A parameter that is one value answers to every name. */
  get isOneValue(): boolean {
    return !isNothing(this.#parameter) && !hasFields(this.#parameter);
  }

  get(name: string): unknown {
    if (this.bound.has(name)) return this.bound.get(name);
    return this.isOneValue ? this.#parameter : fieldOf(this.#parameter, name);
  }

  at([first, ...rest]: readonly string[]): unknown {
    if (this.isOneValue && !this.bound.has(first!)) return this.#parameter;
    let value = this.get(first!);
    for (const step of rest) value = fieldOf(value, step);
    return value;
  }
}
