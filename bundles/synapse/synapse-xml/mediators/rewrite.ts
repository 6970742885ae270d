// rewrite changes the parts of an address, by rules with conditions.
import { choice } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import type { Exchange, Step } from "caravanserai/routes";
import { javaRegExp, toText } from "caravanserai/values";
import { step } from "../flow/steps.ts";
import { compileExpression } from "../message/expressions.ts";
import { SCOPES } from "../message/properties.ts";
import { TO } from "../message/state.ts";
import { attributesOf, childrenOf, invalid, significantChildren, single, unsupported } from "../read/elements.ts";
import { optionalText, requiredText, valueSource, wholeMatch } from "../read/values.ts";

const PARTS = ["protocol", "user", "host", "port", "path", "query", "ref"] as const;
const ADDRESS =
  /^(?:([a-z][\w+.-]*):\/\/(?:([^/?#]*)@)?(\[[^\]]*\]|[^/?#:]*)(?::(\d*))?)?([^?#]*)(?:\?([^#]*))?(?:#(.*))?$/is;
/** A value that has one of these would reach into another part. */
const OVERREACH: Partial<Record<Part, RegExp>> = {
  protocol: /[^\w+.-]/,
  user: /[/?#@\\]/,
  host: /[/?#@\\]/,
  port: /\D/,
  path: /[?#]/,
  query: /#/,
};

type Part = (typeof PARTS)[number];
type Address = Record<Part, string>;
type Condition = (address: Address, x: Exchange) => boolean;
type Action = (address: Address, x: Exchange) => void;

function parse(text: string): Address {
  const found = ADDRESS.exec(text)!;
  return Object.fromEntries(PARTS.map((part, index) => [part, found[index + 1] ?? ""])) as Address;
}

function textOf({ protocol, user, host, port, path, query, ref }: Address): string {
  const server = host && `${protocol || "http"}://${user && `${user}@`}${host}${port && `:${port}`}`;
  return `${server}${server && path && !path.startsWith("/") ? "/" : ""}${path}${query && `?${query}`}${ref && `#${ref}`}`;
}

function readSource(
  element: XmlElement,
  type: string,
  source: string | undefined,
): (address: Address, x: Exchange) => unknown {
  if (type === "url") {
    const part = PARTS.find((name) => name === source);
    if (source !== undefined && !part)
      throw invalid(element, `An address has no part "${source}".`, `There are: ${PARTS.join(", ")}.`);
    return (address) => (part ? address[part] : textOf(address));
  }
  if (source === undefined) throw invalid(element, `<${element.name}> needs "source".`);
  if (type === "param") return ({ query }) => new URLSearchParams(query).get(source) ?? undefined;
  if (type !== "soap") return (_address, x) => SCOPES.get(type === "header" ? "transport" : "default")!(x, source);
  const { value } = compileExpression(source, element);
  return (_address, x) => value(x);
}

function readCondition(element: XmlElement): Condition {
  const { name } = element;
  if (name === "equal" || name === "match") {
    const { type, source, value } = attributesOf(element, {
      type: choice(["url", "param", "header", "property", "soap"], { doc: "", default: "header" }),
      source: optionalText,
      value: { ...requiredText("What it is compared with."), aliases: ["regex"] },
    });
    const read = readSource(element, type, source);
    const pattern = name === "match" ? wholeMatch(value, element) : undefined;
    return (address, x) => {
      const found = read(address, x);
      return (
        found !== undefined && (pattern?.test(toText(found)) ?? toText(found).toLowerCase() === value.toLowerCase())
      );
    };
  }
  if (!["condition", "and", "or", "not"].includes(name))
    throw unsupported(element, "There are and, or, not, equal and match.");
  const inner = significantChildren(element).map(readCondition);
  if (name === "or") return (address, x) => inner.some((holds) => holds(address, x));
  return (address, x) => inner.every((holds) => holds(address, x)) !== (name === "not");
}

function readAction(element: XmlElement): Action {
  const { type, fragment, value, xpath, regex } = attributesOf(element, {
    type: choice(["set", "append", "prepend", "replace", "remove"], { doc: "", default: "set" }),
    fragment: choice([...PARTS, "full"], { doc: "", default: "full" }),
    value: optionalText,
    xpath: optionalText,
    regex: optionalText,
  });
  const source = type === "remove" ? (): string => "" : valueSource(element, { value, expression: xpath });
  if (type === "replace" && !regex) throw invalid(element, 'An <action> of type replace needs "regex".');
  const pattern = type === "replace" ? javaRegExp(regex!) : undefined;
  const everyMatch = pattern && new RegExp(pattern.source, `${pattern.flags}g`);
  const changed = (old: string, given: string): string => {
    if (everyMatch) return old.replaceAll(everyMatch, given);
    if (type !== "append" && type !== "prepend") return given;
    const pieces = type === "append" ? [old, given] : [given, old];
    return pieces.filter(Boolean).join(fragment === "query" ? "&" : "");
  };
  return (address, x) => {
    const given = String(source(x));
    if (fragment === "full") {
      Object.assign(address, parse(changed(textOf(address), given)));
      return;
    }
    address[fragment] = changed(address[fragment], given);
    if (OVERREACH[fragment]?.test(address[fragment]))
      throw new Error(`"${address[fragment]}" cannot be the ${fragment} of an address.`);
  };
}

/** A caller's own `To` never says where a message goes, so the rules start from the path that was asked for. */
export function rewrite(element: XmlElement): Step {
  const { inProperty, outProperty } = attributesOf(element, { inProperty: optionalText, outProperty: optionalText });
  const rules = childrenOf(element, "rewriterule").rewriterule.map((rule) => {
    const { condition, action } = childrenOf(rule, "condition", "action");
    const guard = single(condition);
    return { applies: guard && readCondition(guard), actions: action.map(readAction) };
  });
  return step(element, undefined, (x) => {
    const read = (name: string): unknown => SCOPES.get("default")!(x, name);
    const address = parse(
      toText(inProperty === undefined ? (TO.get(x) ?? read("REST_FULL_REQUEST_PATH")) : read(inProperty)),
    );
    for (const { applies, actions } of rules)
      if (applies?.(address, x) ?? true) for (const act of actions) act(address, x);
    if (outProperty === undefined) TO.set(x, textOf(address));
    else x.properties.set(outProperty, textOf(address));
  });
}
