// A payloadFactory's format as a FreeMarker template, with the variables that WSO2 gives it.
import type { Place } from "caravanserai";
import { compileFreeMarker } from "caravanserai/camel-freemarker";
import type { Source } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { bodyOf } from "caravanserai/soap";
import { toText } from "caravanserai/values";
import { escapeText, XmlNode } from "caravanserai/xml";
import { envelopeOf, formatOf, jsonOf, textOf } from "../message/envelope.ts";
import { SCOPES } from "../message/properties.ts";
import { axis2 } from "../message/state.ts";
import { readDocument } from "../read/documents.ts";
import type { Reading } from "../read/reading.ts";

function payloadOf(x: Exchange): unknown {
  const format = formatOf(x);
  if (format === "json") return jsonOf(x);
  if (format === "text") return escapeText(textOf(x));
  const [element] = bodyOf(envelopeOf(x)).elements;
  return element && format !== "binary" ? XmlNode.document(element.clone()) : "";
}

/** Every property reads as text. Some are worked out only when they are asked for. */
function scopeOf(x: Exchange, scope: string, listed: () => Iterable<string>): object {
  const read = (name: string | symbol): string | undefined => {
    const value = typeof name === "string" ? SCOPES.get(scope)!(x, name) : undefined;
    return value === undefined || value === null ? undefined : toText(value);
  };
  const handler: ProxyHandler<object> = {
    get: (_target, name) => read(name),
    ownKeys: () => [...listed()].filter((name) => !name.startsWith("CamelSynapse")),
    getOwnPropertyDescriptor: (_target, name) =>
      read(name) === undefined ? undefined : { value: read(name), enumerable: true, configurable: true },
  };
  return new Proxy({}, handler);
}

const VARIABLES = new Map<string, (x: Exchange) => unknown>([
  ["payload", payloadOf],
  ["ctx", (x) => scopeOf(x, "default", () => x.properties.keys())],
  ["axis2", (x) => scopeOf(x, "axis2", () => axis2.all(x).keys())],
  ["trp", (x) => scopeOf(x, "transport", () => x.headers.keys())],
  ["vars", (x) => scopeOf(x, "variable", () => x.variables.keys())],
]);

/** `args` gives the text of each argument. Included files lie in the registry, below `conf:`. */
export function freeMarkerFormat(
  template: string,
  at: Place,
  args: readonly ((x: Exchange) => string)[],
  reading: Reading,
): (x: Exchange) => string {
  function open(name: string, from: string): Source {
    const folder = name.startsWith("/") ? "conf:/" : (/^conf:.*\//.exec(from)?.[0] ?? "conf:/");
    const file = folder + name.replace(/^\//, "");
    const path = file.split(/[/\\]/).includes("..") ? undefined : reading.findFile(file);
    if (path === undefined) throw new Error(`The registry has no ${file}`);
    return { file, path, text: readDocument(path) };
  }
  const fill = compileFreeMarker(template, at, open);
  return (x) => {
    const given = new Map<string, unknown>();
    const read = (name: string): unknown =>
      name === "args" ? new Map(args.map((arg, index) => [`arg${index + 1}`, arg(x)])) : VARIABLES.get(name)?.(x);
    const filled = fill((name) => {
      if (!given.has(name)) given.set(name, read(name));
      return given.get(name);
    });
    return filled.trim();
  };
}
