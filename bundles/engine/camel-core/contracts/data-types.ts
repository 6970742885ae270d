// The types that routes declare for their messages, such as `xml:Order` or `java:com.shop.Order`.
import { converterFor, isNothing, isPlainObject, javaError, simpleName, toText, typesOf } from "caravanserai/values";
import type { RouteExchange } from "../runtime/exchange.ts";
import { DataFormat } from "../spi/extensions.ts";
import type { Site } from "../spi/site.ts";

/** By this header a sender says what type its body has. */
const DATA_TYPE_HEADER = "CamelDataType";

export function schemeOf(type: string): string {
  return type.split(":", 1)[0]!;
}

export function isJava(type: string): boolean {
  return schemeOf(type) === "java";
}

/** A class is known by its simple name, since TypeScript's have no package. */
export function normalType(type: string): string {
  const written = type.trim();
  return written.startsWith("java:")
    ? `java:${simpleName(written.slice("java:".length)).replace(/^.*\$/, "")}`
    : written;
}

export function noteType(x: RouteExchange, type: string): void {
  x.typed = { type, body: x.body };
}

/** A declared type lasts until the body is replaced. After that it is the body's class. */
export function typeOf(x: RouteExchange): string | undefined {
  const stated = x.headers.get(DATA_TYPE_HEADER);
  if (x.headers.delete(DATA_TYPE_HEADER)) noteType(x, normalType(toText(stated)));
  if (x.typed && x.typed.body === x.body) return x.typed.type;
  return isNothing(x.body) ? undefined : normalType(`java:${typesOf(x.body)[0]}`);
}

function isOfClass(body: unknown, name: string): boolean {
  if (typesOf(body).some((type) => simpleName(type) === name)) return true;
  for (
    let type = Object.getPrototypeOf(body) as object | null;
    type;
    type = Object.getPrototypeOf(type) as object | null
  )
    if (type.constructor.name === name) return true;
  return false;
}

/** Makes the body one of a Java type's class. Any other type asks for nothing. */
export async function converterTo(type: string, site: Site): Promise<(x: RouteExchange) => void> {
  const className = type.trim().slice("java:".length);
  if (!isJava(type) || className === "" || className === "java.lang.Object") return () => undefined;
  const name = normalType(type).slice("java:".length);
  const builtIn = converterFor(className);
  const jaxb = builtIn ? undefined : await site.extension(DataFormat, "dataformat", "jaxb");
  const fromXml = await jaxb?.converterTo?.(className, site);
  return (x) => {
    if (isNothing(x.body) || isOfClass(x.body, name)) return;
    if (builtIn) x.body = builtIn(x.body);
    // A plain object stands for any of the user's classes.
    else if (isPlainObject(x.body)) return;
    else if (fromXml) x.body = fromXml(x.body, x);
    else
      throw javaError(
        "InvalidPayloadException",
        `The body is a ${typesOf(x.body)[0]}, and no transformer makes a ${className} of that.`,
      );
  };
}
