// The XPath functions that Synapse adds.
import { didYouMean, type XmlElement } from "caravanserai/internal";
import { encodeLast, encodersFor } from "caravanserai/charsets";
import type { Exchange } from "caravanserai/routes";
import { decodeText, javaRegExp, toText, validationError } from "caravanserai/values";
import { asString, isXmlNode, type XPathFunction, type XPathNames, type XPathValue } from "caravanserai/xml";
import { libraryOf } from "../libraries/library.ts";
import { savedTokens } from "../libraries/saved-tokens.ts";
import { setting } from "../read/settings.ts";
import { vaultLookup } from "../vault/lookups.ts";
import { formatDate, SCOPES } from "./properties.ts";

type OnText = (...texts: string[]) => XPathValue;

export function encode(text: string, charset: string): Buffer {
  return encodeLast(encodersFor(charset)("The text"), text);
}

export function base64Bytes(text: string, user = "The connector"): Buffer {
  if (!/^[\w+/\s-]*(?:=[=\s]*)?$/.test(text)) throw validationError(`${user} got text that is not base64.`);
  return Buffer.from(text, "base64");
}

export function base64Decode(text = "", charset = "UTF-8"): string {
  return decodeText(base64Bytes(text, "base64Decode()"), charset, "base64Decode()");
}

/** As in Synapse, what separates the parts of a path or a query stays. */
function urlEncode(text = "", charset = "UTF-8"): string {
  return encode(text, charset)
    .toString("latin1")
    .replace(/[^\w.!~*'();/?:@&=+$,-]/g, (byte) => `%${Buffer.from(byte, "latin1").toString("hex").toUpperCase()}`);
}

/** Each with the most arguments that it takes. */
const TEXT_FUNCTIONS = new Map<string, readonly [most: number, OnText]>([
  ["base64Encode", [2, (text = "", charset = "UTF-8") => encode(text, charset).toString("base64")]],
  ["base64Decode", [2, base64Decode]],
  ["url-encode", [2, urlEncode]],
  ["upper-case", [1, (text = "") => text.toUpperCase()]],
  ["lower-case", [1, (text = "") => text.toLowerCase()]],
  ["ends-with", [2, (text = "", end = "") => text.endsWith(end)]],
  ["replace", [3, (text = "", pattern = "", by = "") => text.replaceAll(everyMatch(pattern), replacement(by))]],
]);

function everyMatch(pattern: string): RegExp {
  const { source, flags } = javaRegExp(pattern);
  return new RegExp(source, `${flags}g`);
}

/** XPath knows `$1`, `\$` and `\\`. JavaScript's other patterns, such as `$&`, are text. */
function replacement(written: string): string {
  return written.replaceAll(/\\[$\\]|\$0|\$(?!\d)/g, (mark) => ({ "\\\\": "\\", $0: "$&" })[mark] ?? "$$");
}

export function toXPathValue(value: unknown): XPathValue {
  if (isXmlNode(value)) return [value];
  if (value === undefined || value === null) return [];
  return typeof value === "boolean" || typeof value === "number" ? value : toText(value);
}

function getProperty(x: Exchange, first: string, second: string | undefined): unknown {
  if (second === undefined || first === "SYSTEM_TIME") return SCOPES.get("default")!(x, first);
  return first === "SYSTEM_DATE" ? formatDate(second) : SCOPES.get(first)?.(x, second);
}

function checkProperty([scope, name, ...more]: readonly (string | number | undefined)[], count: number): void {
  if (count === 0 || more.length > 0) throw new Error("get-property() takes a name, or a scope and a name");
  if (count === 1 || typeof scope !== "string" || /^SYSTEM_(DATE|TIME)$/.test(scope)) return;
  if (!SCOPES.has(scope)) throw new Error(`there is no scope "${scope}"`, { cause: didYouMean(scope, SCOPES.keys()) });
  if (scope === "registry" && String(name).includes("@"))
    throw new Error("a file of the registry has no properties", { cause: "Keep the value in a file of its own." });
}

export function functionOf(
  { prefix, local }: XPathNames,
  literals: readonly (string | number | undefined)[],
  element: XmlElement,
): XPathFunction<Exchange> | undefined {
  const [first, second] = literals;
  if (local === "vault-lookup" && prefix === "hashicorp") {
    if (literals.length < 2 || literals.length > 3)
      throw new Error("hashicorp:vault-lookup() takes a path and a field, with a namespace before them or without");
    const lookUp = vaultLookup(element, literals.join(" "));
    return (_x, values) => lookUp(values.map(asString));
  }
  if (local === "vault-lookup" && literals.length > 1)
    throw new Error("vault-lookup() takes one name", {
      cause: "Name a Docker or file secret in etc/synapse-values.cfg.",
    });
  if (local === "vault-lookup" || (local === "get-property" && first === "file" && literals.length === 2)) {
    const name = local === "vault-lookup" ? first : second;
    if (typeof name !== "string") throw new Error(`${local}() takes the name of a server's value in quotes`);
    const value = setting(name, element);
    return () => value;
  }
  const [most, onText] = TEXT_FUNCTIONS.get(local) ?? [];
  if (onText && literals.length > most!) throw new Error(`${local}() takes at most ${most} arguments`);
  if (onText) return (_x, values) => onText(...values.map(asString));
  if (local === "string-join")
    return (_x, [items = "", by = ""]) =>
      typeof items === "object" ? items.map((node) => node.text).join(asString(by)) : asString(items);
  if (local !== "get-property") return undefined;
  checkProperty(literals, literals.length);
  if (first === "registry" && literals.length === 2 && libraryOf(element))
    return (x, [, path]) =>
      savedTokens.get(asString(path!)) ?? toXPathValue(getProperty(x, first, asString(path!)) ?? "");
  return (x, [scope, name]) =>
    toXPathValue(getProperty(x, asString(scope!), name === undefined ? undefined : asString(name)) ?? "");
}
