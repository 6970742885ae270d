// A payloadFactory's format as a FreeMarker template, with the variables that WSO2 gives it.
import type { Place } from "caravanserai";
import { compileFreeMarker } from "caravanserai/camel-freemarker";
import type { Source } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { bodyOf } from "caravanserai/soap";
import { toText } from "caravanserai/values";
import { escapeText, XmlNode } from "caravanserai/xml";
import { envelopeOf, formatOf, jsonOf, textOf } from "../message/envelope.ts";
import { Fragment } from "../message/fragment.ts";
import { SCOPES } from "../message/properties.ts";
import { axis2 } from "../message/state.ts";
import { readDocument } from "../read/documents.ts";
import type { Reading } from "../read/reading.ts";
import { JSON_GUARD, XML_GUARD } from "./freemarker-guards.ts";

const GUARDS = { json: JSON_GUARD, xml: XML_GUARD, text: undefined };

type MediaType = keyof typeof GUARDS;

/** One filling of a format. `own` holds the texts that go in as they are, since they are of the format's own kind. */
interface Filling {
  readonly x: Exchange;
  readonly type: MediaType;
  readonly own: Set<string>;
}

/** WSO2 escapes a payload of text for XML, whatever the format is. */
function textPayloadOf({ x, type, own }: Filling): string {
  const text = escapeText(textOf(x));
  if (type === "xml") own.add(text.trim());
  return text;
}

function payloadOf(filling: Filling): unknown {
  const { x } = filling;
  const format = formatOf(x);
  if (format === "json") return jsonOf(x);
  if (format === "text") return textPayloadOf(filling);
  const [element] = bodyOf(envelopeOf(x)).elements;
  return element && format !== "binary" ? XmlNode.document(element.clone()) : "";
}

function kindOf(value: unknown): MediaType {
  if (value instanceof XmlNode) return "xml";
  return value instanceof Fragment ? value.kind : "text";
}

/** Every property reads as text. Some are worked out only when they are asked for. */
function scopeOf({ x, type, own }: Filling, scope: string, listed: () => Iterable<string>): object {
  const read = (name: string | symbol): string | undefined => {
    const value = typeof name === "string" ? SCOPES.get(scope)!(x, name) : undefined;
    if (value === undefined || value === null) return undefined;
    const text = toText(value);
    if (kindOf(value) === type) own.add(text.trim());
    return text;
  };
  const handler: ProxyHandler<object> = {
    get: (_target, name) => read(name),
    ownKeys: () => [...listed()].filter((name) => !name.startsWith("CamelSynapse")),
    getOwnPropertyDescriptor: (_target, name) =>
      read(name) === undefined ? undefined : { value: read(name), enumerable: true, configurable: true },
  };
  return new Proxy({}, handler);
}

const VARIABLES = new Map<string, (filling: Filling) => unknown>([
  ["payload", payloadOf],
  ["ctx", (filling) => scopeOf(filling, "default", () => filling.x.properties.keys())],
  ["axis2", (filling) => scopeOf(filling, "axis2", () => axis2.all(filling.x).keys())],
  ["trp", (filling) => scopeOf(filling, "transport", () => filling.x.headers.keys())],
  ["vars", (filling) => scopeOf(filling, "variable", () => filling.x.variables.keys())],
]);

/** `args` gives the text of each argument. Included files lie in the registry, below `conf:`. */
export function freeMarkerFormat(
  template: string,
  at: Place,
  type: MediaType,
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
  // A value that is the whole format has no structure around it to change.
  const guard = /^\s*\$\{[^{}]*\}\s*$/.test(template) ? undefined : GUARDS[type];
  const fill = compileFreeMarker(template, at, open, guard);
  return (x) => {
    const given = new Map<string, unknown>();
    function read(name: string, own: Set<string>): unknown {
      if (name !== "args") return VARIABLES.get(name)?.({ x, type, own });
      const texts = args.map((arg) => arg(x));
      if (type === "xml") for (const text of texts) own.add(text.trim());
      return new Map(texts.map((text, index) => [`arg${index + 1}`, text]));
    }
    const filled = fill((name, own) => {
      if (!given.has(name)) given.set(name, read(name, own));
      return given.get(name);
    });
    return filled.trim();
  };
}
