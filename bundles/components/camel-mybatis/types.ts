// What a mapper's Java types mean here: a conversion, a map, or the bundle's TypeScript of that name.
import type { Site } from "caravanserai/camel-core";
import type { XmlElement } from "caravanserai/internal";
import { converterFor, declareClass, isNothing, simpleName } from "caravanserai/values";
import type { Configuration } from "./configuration.ts";

/** Stands in for a Java `TypeHandler`. Neither method is called for null. */
export interface TypeHandler {
  toDatabase?(value: unknown): unknown;
  fromDatabase?(value: unknown): unknown;
}

type Conversion = (value: unknown) => unknown;

const CONVERTED = /^(string|char|character|byte|short|int|integer|long|biginteger|float|double|boolean)$/i;
/** These stay as the database gives them, so that no digit and no time zone changes. */
const KEPT =
  /^(decimal|bigdecimal|object|uuid|byte\[\]|date|time|timestamp|instant|(local|offset|zoned)(date|time|datetime))$/i;
const WHOLE = /^(byte|short|int|integer|long|biginteger)$/i;
const MAPS = /^(map|hashmap|linkedhashmap|treemap)$/i;
const OWN_HANDLERS = "org.apache.ibatis.type.";

function bareName(className: string): string {
  return /^(?!java\.).*\./.test(className) ? className : simpleName(className).replace(/^_/, "");
}

/** A decimal column is text, and the sum of one is often read as a whole number. */
function withoutZeroFraction(value: unknown): unknown {
  return typeof value === "string" ? value.replace(/\.0+$/, "") : value;
}

function booleanOf(value: unknown): unknown {
  return /^[01]$/.test(String(value)) ? String(value) === "1" : converterFor("boolean")!(value);
}

export class Types {
  readonly #configuration: Configuration;
  readonly #site: Site;
  readonly #lookUps: Promise<unknown>[] = [];

  constructor(configuration: Configuration, site: Site) {
    this.#configuration = configuration;
    this.#site = site;
  }

  /** To be awaited before anything that was made here is used. */
  async ready(): Promise<void> {
    await Promise.all(this.#lookUps);
  }

  className(type: string): string {
    return this.#configuration.aliases.get(type.toLowerCase()) ?? type;
  }

  isMap(type: string): boolean {
    return MAPS.test(bareName(this.className(type)));
  }

  /** Whether one column makes a whole result. */
  isValue(type: string): boolean {
    const name = bareName(this.className(type));
    return CONVERTED.test(name) || KEPT.test(name) || this.#handlerFor(type) !== undefined;
  }

  writer(type: string | undefined, handler: string | undefined, element: XmlElement): Conversion {
    return this.#handled("toDatabase", handler ?? this.#handlerFor(type), element) ?? ((value) => value);
  }

  reader(type: string | undefined, handler: string | undefined, element: XmlElement): Conversion {
    const handled = this.#handled("fromDatabase", handler ?? this.#handlerFor(type), element);
    const name = bareName(this.className(type ?? ""));
    if (handled || !CONVERTED.test(name)) return handled ?? ((value) => value);
    const convert = /^boolean$/i.test(name) ? booleanOf : converterFor(name)!;
    const trim = WHOLE.test(name) ? withoutZeroFraction : (value: unknown): unknown => value;
    return (value) => (isNothing(value) ? null : convert(trim(value)));
  }

  /** An instance of the bundle's class if it has one, else a plain object that `${body} is` takes for one. */
  maker(type: string | undefined): () => object {
    if (type === undefined || this.isMap(type)) return () => ({});
    const className = this.className(type);
    let own: unknown;
    const find = async (): Promise<void> => {
      own = (await this.#site.surroundings.classes(className)).get(className);
    };
    this.#lookUps.push(find());
    return () => {
      if (typeof own === "function") return new (own as new () => object)();
      const made = {};
      declareClass(made, className);
      return made;
    };
  }

  #handlerFor(type: string | undefined): string | undefined {
    return type === undefined ? undefined : this.#configuration.handlers.get(this.className(type));
  }

  #handled(direction: keyof TypeHandler, handler: string | undefined, { at }: XmlElement): Conversion | undefined {
    const className = this.className(handler ?? "");
    // An enum's name is text here already, but its number could only be guessed.
    const isBuiltIn = className.startsWith(OWN_HANDLERS) && !className.endsWith("EnumOrdinalTypeHandler");
    if (handler === undefined || isBuiltIn) return undefined;
    let bean!: () => TypeHandler;
    const find = async (): Promise<void> => {
      bean = await this.#site.bean<TypeHandler>(`#class:${className}`).catch((error: object) => {
        throw Object.assign(error, { at });
      });
    };
    this.#lookUps.push(find());
    return (value) => {
      if (isNothing(value)) return null;
      if (!bean()[direction]) throw new TypeError(`The type handler ${className} has no method ${direction}.`);
      return bean()[direction]!(value);
    };
  }
}
