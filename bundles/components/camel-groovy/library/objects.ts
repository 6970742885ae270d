// What every value has, and the small classes that need no file of their own.
import { randomInt, randomUUID } from "node:crypto";
import { SYSTEM_PROPERTIES } from "caravanserai/camel-core";
import { double, javaError, simpleName } from "caravanserai/values";
import { classOf, isInstanceOf, type ScriptClass } from "../runtime/classes.ts";
import { Named, notReproduced, type Closure, type JavaClass } from "../runtime/kinds.ts";
import { propertyNamed } from "../runtime/members.ts";
import { long } from "../runtime/numbers.ts";
import { compare, isSame, isTrue, textOf } from "../runtime/values.ts";
import { conversionTo } from "./conversions.ts";
import { methods } from "./signatures.ts";

const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;

function checkedUuid(text: string): Named {
  if (!UUID.test(text)) throw javaError("IllegalArgumentException", `Invalid UUID string: ${text.slice(0, 80)}`);
  return new Named("UUID", text.toLowerCase());
}

function checkedProperty(name: string): string {
  if (Object.hasOwn(SYSTEM_PROPERTIES, name)) return name;
  throw notReproduced(`the system property "${name}" is not known; write it as a placeholder, '{{${name}}}'`);
}

const parseBoolean = (_: unknown, value: unknown): boolean => textOf(value).toLowerCase() === "true";
const english = (): Named => new Named("Locale", "en");

export const OBJECT_TABLES = [
  methods("Object", {
    "toString() String": (value) => textOf(value),
    "equals|isCase(any) Boolean": isSame,
    "compareTo(any) Integer": compare,
    "is(any) Boolean": (value, other: unknown) => value === other,
    "asBoolean() Boolean": isTrue,
    "asType(Class)": (value, type: ScriptClass) => conversionTo(type, "as")(value),
    "getClass() Class": classOf,
    "getAt(String)": (value, name: unknown) => propertyNamed(textOf(name)).read(value),
    "putAt(String, any)": (value, name: unknown, item: unknown) => propertyNamed(textOf(name)).write(value, item),
    "with(Closure)": (value, closure: Closure) => closure.run([value], value),
    "tap(Closure)"(value, closure: Closure) {
      closure.run([value], value);
      return value;
    },
  }),
  methods<Closure>("Closure", {
    "call(any...)": (closure, ...values: unknown[]) => closure.run(values),
    "isCase(any) Boolean": (closure, value: unknown) => isTrue(closure.call(value)),
  }),
  methods<JavaClass>("Class", {
    "getName|getCanonicalName() String": ({ name }) => name,
    "getSimpleName() String": ({ name }) => simpleName(name),
    "isCase|isInstance(any) Boolean": (type, value: unknown) => isInstanceOf(value, type),
  }),
  methods<Error>("Throwable", {
    "getMessage|getLocalizedMessage()": ({ message }) => message || null,
    "getCause()": ({ cause }) => cause,
  }),
  methods<boolean>("Boolean", {
    "booleanValue|toBoolean() Boolean": (value) => value,
    "and(Boolean) Boolean": (a, b: boolean) => a && b,
    "or(Boolean) Boolean": (a, b: boolean) => a || b,
    "xor(Boolean) Boolean": (a, b: boolean) => a !== b,
  }),
  methods("static Boolean", {
    "new|parseBoolean|valueOf(String|Boolean|Null) Boolean": parseBoolean,
    "TRUE Boolean": () => true,
    "FALSE Boolean": () => false,
  }),
  methods("static Objects", {
    "equals(any, any) Boolean": (_, a: unknown, b: unknown) => isSame(a, b),
    "isNull(any) Boolean": (_, value: unknown) => value === null,
    "nonNull(any) Boolean": (_, value: unknown) => value !== null,
    "toString(any, text) String": (_, value: unknown, other: string) => textOf(value ?? other, "java"),
  }),
  methods("static UUID", {
    "randomUUID() UUID": () => new Named("UUID", randomUUID()),
    "fromString(text) UUID": (_, text: string) => checkedUuid(text),
  }),
  methods("static Random", { "new() Random": () => new Named("Random", "Random") }),
  methods("Random", {
    "nextInt()": () => randomInt(-(2 ** 31), 2 ** 31),
    "nextInt(int, int?)": (_, first: number, end?: number) =>
      end === undefined ? randomInt(first) : randomInt(first, end),
    "nextDouble()": () => double(Math.random()),
    "nextBoolean() Boolean": () => Math.random() < 0.5,
  }),
  methods(
    "static System",
    {
      "currentTimeMillis()": () => Date.now(),
      "nanoTime()": () => long(process.hrtime.bigint()),
      "getenv(text)": (_, name: string) => (Object.hasOwn(process.env, name) ? process.env[name] : null),
      "getProperty(property, text?)": (_, name: string, other?: string) => SYSTEM_PROPERTIES[name] ?? other,
      "lineSeparator() String": () => "\n",
    },
    { types: { property: { kinds: ["String"], convert: checkedProperty } } },
  ),
  methods("static Locale", { "ROOT|ENGLISH|US Locale": english }),
];
