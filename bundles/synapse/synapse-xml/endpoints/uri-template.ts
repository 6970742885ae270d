import type { XmlElement } from "caravanserai/internal";
import { toText } from "caravanserai/camel-core";
import { CLIMBS, encodeLoosely } from "caravanserai/camel-http";
import type { Exchange } from "caravanserai/routes";
import { libraryOf } from "../libraries/library.ts";
import { SCOPES } from "../message/properties.ts";
import { unsupported } from "../read/elements.ts";

const readProperty = SCOPES.get("default")!;

function expand(x: Exchange, operator: string, names: readonly string[], isLoose: boolean): string {
  const values = names.map((name) => [name, readProperty(x, name)] as const).filter(([, value]) => value !== undefined);
  if (operator === "?" || operator === "&") {
    const pairs = values.map(
      ([name, value]) => `${name.replace(/^(uri\.var|query\.param)\./, "")}=${encodeURIComponent(toText(value))}`,
    );
    return pairs.length === 0 ? "" : operator + pairs.join("&");
  }
  // Some servers decode an escaped slash before they resolve dots.
  if (values.some(([, value]) => CLIMBS.test(toText(value))))
    throw new Error(`The value of ${names.join(", ")} would leave the endpoint's path.`);
  return values
    .map(([, value]) => (operator === "+" || isLoose ? encodeLoosely : encodeURIComponent)(toText(value)))
    .join(",");
}

/**
 * Fills `{name}`, `{+name}`, `{?a,b}` and `{&a}` from properties. A value stays one path segment or parameter, unless
 * it has a `+` or is the start of the address. With `legacy-encoding:`, a value that stands for a whole query is left
 * as it is too, and so is any in a connector's template.
 */
export function compileUriTemplate(template: string, element: XmlElement): (x: Exchange) => string {
  const pieces = template.replace(/^legacy-encoding:/, "").split(/\{([^}]*)\}/);
  const isLegacy = template.startsWith("legacy-encoding:");
  const fillers = pieces.map((piece, index): ((x: Exchange) => string) => {
    if (index % 2 === 0) return () => piece;
    const [, operator, names] = /^([+?&]?)(.*)$/s.exec(piece)!;
    if (/^[#./;]|\*|:\d/.test(names!))
      throw unsupported(element, "Write {name}, {+name}, {?name} or {&name}.", `{${piece}} in an address`);
    const isQuery = /[?&]$/.test(pieces[index - 1]!) && !pieces[index + 1]!.startsWith("=");
    const isLoose = (index === 1 && pieces[0] === "") || (isLegacy && (isQuery || libraryOf(element) !== undefined));
    return (x) =>
      expand(
        x,
        operator!,
        names!.split(",").map((name) => name.trim()),
        isLoose,
      );
  });
  return (x) => fillers.map((fill) => fill(x)).join("");
}
