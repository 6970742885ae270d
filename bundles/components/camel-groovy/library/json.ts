// JsonSlurper, JsonOutput and JsonBuilder.
import { messageOf } from "caravanserai/internal";
import { checkNesting, ExactNumber, parseJson } from "caravanserai/json";
import { dateFormatter, javaError, malformed, toText } from "caravanserai/values";
import { Builder, Closure, describe, kindOf, Named, notReproduced } from "../runtime/kinds.ts";
import { entriesOf, put } from "../runtime/maps.ts";
import { isNumber, parseDecimal } from "../runtime/numbers.ts";
import { isCollection, itemsOf, textOf } from "../runtime/values.ts";
import { methods } from "./signatures.ts";

const dateText = dateFormatter("yyyy-MM-dd'T'HH:mm:ssZ", "GMT");
const INDENT = "    ";

/** Groovy reads every number with a fraction as a BigDecimal. */
function withDecimals(value: unknown, depth: number, read: (digits: string) => unknown): unknown {
  if (typeof value === "number") return Number.isInteger(value) ? value : read(String(value));
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof ExactNumber) return read(String(value));
  checkNesting(depth);
  if (Array.isArray(value)) return value.map((item) => withDecimals(item, depth + 1, read));
  for (const [key, item] of Object.entries(value)) {
    const exact = withDecimals(item, depth + 1, read);
    if (exact !== item) put(value, key, exact);
  }
  return value;
}

function parse(content: unknown): unknown {
  const text = toText(content);
  if (text === "") throw javaError("IllegalArgumentException", "Text must not be null or empty");
  try {
    return withDecimals(parseJson(text, "body", "asWritten"), 0, parseDecimal);
  } catch (error) {
    throw malformed(error, "groovy.json.JsonException");
  }
}

/** Groovy escapes all that is not ASCII. */
function quote(text: string): string {
  if (/^[ !#-[\]-~]*$/.test(text)) return `"${text}"`;
  const escape = (letter: string): string => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(text).replaceAll(/[^\0-~]/g, escape);
}

/** `margin` is absent for JSON on one line. */
function enclose(opening: string, members: readonly string[], closing: string, margin?: string): string {
  if (margin === undefined) return opening + members.join(",") + closing;
  const lineStart = `\n${margin}${INDENT}`;
  return `${opening}${lineStart}${members.join(`,${lineStart}`)}\n${margin}${closing}`;
}

function hasGetters(value: object): boolean {
  const members = Object.entries(Object.getOwnPropertyDescriptors(Object.getPrototypeOf(value) as object));
  return members.some(([name, { get }]) => get !== undefined || /^(?:get|is)[A-Z]/.test(name));
}

function write(value: unknown, depth: number, margin?: string): string {
  if (typeof value === "string") return quote(value);
  const kind = kindOf(value);
  if (kind === "Null" || kind === "Boolean") return textOf(value);
  if (isNumber(value)) {
    if (/^[N-]?[aI]/.test(textOf(value)))
      throw javaError("groovy.json.JsonException", `JSON cannot hold ${textOf(value)}.`);
    return textOf(value);
  }
  if (value instanceof Date) return quote(dateText(value));
  if (value instanceof JsonBuilder) return write({ content: value.content }, depth, margin);
  if (value instanceof Closure) return write(JsonObject.of(value), depth, margin);
  if (/^(?:Character|StringBuilder|UUID)$/.test(kind)) return quote(textOf(value));
  checkNesting(depth);
  const inner = (item: unknown): string => write(item, depth + 1, margin === undefined ? undefined : margin + INDENT);
  if (isCollection(value) || value instanceof Uint8Array) return enclose("[", itemsOf(value).map(inner), "]", margin);
  if (kind !== "Map" && kind !== "Own") throw notReproduced(`A ${describe(value)} cannot be written as JSON.`);
  if (kind === "Own" && hasGetters(value as object))
    throw notReproduced(`A ${describe(value)} has getters, which JsonOutput does not call here. Give it a map.`);
  const colon = margin === undefined ? ":" : ": ";
  const members = entriesOf(value as object).map((entry) => quote(textOf(entry.key)) + colon + inner(entry.value));
  return enclose("{", members, "}", margin);
}

function prettyPrint(text: string): string {
  try {
    const asWritten = (digits: string): unknown => new ExactNumber(digits);
    return write(withDecimals(parseJson(text, "body", "asWritten"), 0, asWritten), 0, "");
  } catch (error) {
    throw javaError("groovy.json.JsonException", messageOf(error));
  }
}

/** What the arguments of a call within a builder's closure stand for. */
function contentOf(values: readonly unknown[]): unknown {
  const [first, second] = values;
  if (values.length === 2 && isCollection(first) && second instanceof Closure)
    return itemsOf(first).map((item) => JsonObject.of(second, item));
  const contents = values.map((value) => (value instanceof Closure ? JsonObject.of(value) : value));
  return values.length === 1 ? contents[0] : contents;
}

class JsonObject extends Builder {
  readonly kind = "JsonDelegate";
  readonly #content = {};

  static of(closure: Closure, ...values: unknown[]): object {
    const delegate = new JsonObject();
    closure.run(values, delegate);
    return delegate.#content;
  }

  build(name: string, values: readonly unknown[]): unknown {
    const content = contentOf(values);
    put(this.#content, name, content);
    return content;
  }
}

class JsonBuilder extends Builder {
  readonly kind = "JsonBuilder";
  content: unknown;

  constructor(content: unknown) {
    super();
    this.content = content;
  }

  build(name: string, values: readonly unknown[]): unknown {
    const [first, second] = values;
    const isMerged = kindOf(first) === "Map" && second instanceof Closure;
    const inner = values.length === 0 ? {} : contentOf(values);
    const root = {};
    put(root, name, isMerged ? { ...(first as object), ...JsonObject.of(second) } : inner);
    this.content = root;
    return root;
  }

  override outward(): string {
    return this.toString();
  }

  override toString(): string {
    return write(this.content, 0);
  }
}

export const JSON_TABLES = [
  ...["JsonSlurper", "JsonSlurperClassic"].map((name) =>
    methods(`static ${name}`, { "new() JsonSlurper": () => new Named("JsonSlurper", name) }),
  ),
  methods("JsonSlurper", {
    "parseText(String|Null)": (_, content: unknown) => parse(content),
    "parse(byte[])": (_, content: unknown) => parse(content),
  }),
  methods("static JsonOutput", {
    "toJson(any) String": (_, value: unknown) => write(value, 0),
    "prettyPrint(text) String": (_, text: string) => prettyPrint(text),
  }),
  methods("static JsonBuilder", { "new(any?) JsonBuilder": (_, content: unknown = null) => new JsonBuilder(content) }),
  methods<JsonBuilder>("JsonBuilder", {
    "call(any...)"(builder, ...values: unknown[]) {
      const isWhole = values.length !== 1 || values[0] instanceof Closure || /^(?:Map|List)$/.test(kindOf(values[0]));
      builder.content = isWhole ? contentOf(values) : values;
      return builder.content;
    },
    "getContent()": ({ content }) => content,
    "toPrettyString() String": ({ content }) => write(content, 0, ""),
  }),
];
