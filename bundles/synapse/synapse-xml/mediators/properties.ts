// Mediators that set what travels beside the body.
import { choice, integer } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import { INTERNAL_NAME } from "caravanserai/camel-http";
import { numberAsWritten, parseJson } from "caravanserai/json";
import type { Exchange, Step } from "caravanserai/routes";
import { headerOf, isSoap, makeHeader } from "caravanserai/soap";
import { ANY_NUMBER, charsetOfBody, toText } from "caravanserai/values";
import { parseDocument, XmlNode } from "caravanserai/xml";
import { flowOf } from "../flow/flow.ts";
import { block, step } from "../flow/steps.ts";
import { libraryOf } from "../libraries/library.ts";
import { FORCE_ERROR } from "../libraries/soap-faults.ts";
import { noteHeader } from "../message/credentials.ts";
import { changeEnvelope, declareFormat, formatOf, textOf } from "../message/envelope.ts";
import { compileExpression, dynamicPart, nodesOf } from "../message/expressions.ts";
import { Fragment } from "../message/fragment.ts";
import { inlineValue, inlineXml } from "../message/inline.ts";
import { ADDRESSING } from "../message/properties.ts";
import { ACTION, axis2, isSet, TO } from "../message/state.ts";
import { attributesOf, childrenOf, invalid } from "../read/elements.ts";
import { noMeaning } from "../read/no-meaning.ts";
import type { MediatorReader, Reading } from "../read/reading.ts";
import { optionalText, requiredText, valueAttributes, valueSource, wholeMatch } from "../read/values.ts";

const action = choice(["set", "remove"], { doc: "", default: "set" });
export const SCOPE_NAMES = ["default", "axis2", "axis2-client", "transport", "operation"] as const;
const TYPES = ["STRING", "INTEGER", "LONG", "SHORT", "DOUBLE", "FLOAT", "BOOLEAN", "OM", "JSON"] as const;
/** Each works in one scope only. */
const CONTROLS = new Map([
  ["OUT_ONLY", "default"],
  ["FORCE_SC_ACCEPTED", "axis2"],
  ["HTTP_SC", "axis2"],
  ["messageType", "axis2"],
  ["NO_ENTITY_BODY", "axis2"],
]);
const WS_ADDRESSING = new Set(["From", "ReplyTo", "FaultTo", "RelatesTo", "MessageID"]);

export function write(x: Exchange, scope: (typeof SCOPE_NAMES)[number], name: string, value: unknown): void {
  // Under another content type, bytes would lose the name of their charset.
  if (charsetOfBody(x.body) && /^(messageType|Content-?Type)$/i.test(name) && formatOf(x) !== "binary")
    x.body = textOf(x);
  if (scope === "operation") x.unit.resources.set(`synapse.operation.${name}`, value);
  else if (scope === "default" || scope === "transport") {
    const holder = scope === "default" ? x.properties : x.headers;
    if (value === undefined) holder.delete(name);
    else holder.set(name, scope === "default" || typeof value !== "object" ? value : toText(value));
    if (scope === "transport") noteHeader(x, name);
  } else if (name === "TRANSPORT_HEADERS") {
    for (const header of x.headers.keys()) if (header.toLowerCase() !== "content-type") x.headers.delete(header);
  } else {
    axis2.set(x, name, value);
    if (name === "FORCE_SC_ACCEPTED") flowOf(x).accepted = isSet(value);
  }
}

function typed(value: unknown, type: (typeof TYPES)[number]): unknown {
  if (type === "STRING") return value;
  const written = toText(value).trim();
  if (type === "BOOLEAN") return /^(true|yes|1)$/i.test(written);
  if (type === "OM") return written === "" ? undefined : parseDocument(written).elements[0];
  if (type === "JSON") return parseJson(written) === undefined ? undefined : new Fragment("json", written);
  const isDecimal = type === "DOUBLE" || type === "FLOAT";
  const isNumber = (isDecimal ? ANY_NUMBER : /^[+-]?\d+(\.0)?$/).test(written);
  if (!isNumber) throw new Error(`"${written}" is not a number of type ${type}.`);
  const digits = written.replace(/^\+?(-?)0*(?=\d)|^\+/, "$1").replace(/^(-?)\./, (_all, sign: string) => `${sign}0.`);
  return numberAsWritten(digits.replace(isDecimal ? /\.(?!\d)/ : /\.0$/, ""));
}

/** A name that comes from a message must not reach what steers the flow. */
export function checkedName(name: string): string {
  if (name === "" || INTERNAL_NAME.test(name)) throw new Error(`A property cannot be named "${name}".`);
  return name;
}

function property(element: XmlElement, reading: Reading): Step {
  const written = attributesOf(element, {
    name: requiredText("The property's name."),
    action,
    ...valueAttributes,
    pattern: optionalText,
    group: integer({ doc: "", default: 0, min: 0 }),
    scope: choice(SCOPE_NAMES, { doc: "", default: "default" }),
    type: choice(TYPES, { doc: "", default: "STRING" }),
  });
  const { name, scope, type, group, expression } = written;
  const home = CONTROLS.get(name);
  if (home && home !== scope)
    reading.warn(element, `${name} has no effect in the scope ${scope}.`, "OPTION_IGNORED", `Write scope="${home}".`);
  const control = name === FORCE_ERROR && libraryOf(element) ? undefined : noMeaning("property name", name);
  if (control?.warns && written.action === "set") reading.warn(element, `${name} has no effect: ${control.reason}.`);
  if (written.pattern === undefined && group > 0) reading.ignore(element, "group", "there is no pattern");
  const computedName = dynamicPart(name, element);
  const set = (x: Exchange, value: unknown): void =>
    write(x, scope, computedName ? checkedName(String(computedName.value(x))) : name, value);
  if (written.action === "remove") return step(element, `remove ${name}`, (x) => set(x, undefined));
  const inline = written.value ? "" : inlineValue(element);
  if (typeof inline !== "string") return step(element, name, (x) => set(x, inline.clone()));
  if (type === "OM" && expression !== undefined && !written.value) {
    const compiled = compileExpression(expression, element);
    const elementOf = (x: Exchange): XmlNode | undefined =>
      nodesOf(compiled.select(x)).find(({ kind }) => kind === "element");
    return step(element, name, (x) => set(x, elementOf(x)?.clone() ?? typed(compiled.value(x), type)));
  }
  if (type === "STRING" && scope === "default" && expression !== undefined && !written.value && !written.pattern) {
    const compiled = compileExpression(expression, element);
    // A script tells null from empty text, and `{?name}` in an address leaves it out.
    return step(element, name, (x) => set(x, compiled.isUnset?.(x) ? undefined : compiled.value(x)));
  }
  const source = valueSource(element, written);
  const pattern = written.pattern === undefined ? undefined : wholeMatch(written.pattern, element);
  return step(element, name, (x) =>
    set(x, typed(pattern ? (pattern.exec(String(source(x)))?.[group] ?? "") : source(x), type)),
  );
}

function variable(element: XmlElement): Step {
  const written = attributesOf(element, {
    name: requiredText("The variable's name."),
    action,
    ...valueAttributes,
    type: choice(["STRING", "INTEGER", "LONG", "DOUBLE", "BOOLEAN", "XML", "JSON"], { doc: "", default: "STRING" }),
  });
  const { name, type } = written;
  if (written.action === "remove") return step(element, `remove ${name}`, (x) => x.variables.delete(name));
  const source = valueSource(element, written);
  return step(element, name, (x) => {
    const value = source(x);
    if (value === "" && type !== "STRING") x.variables.delete(name);
    else x.variables.set(name, typed(value, type === "XML" ? "OM" : type));
  });
}

export function setAction(x: Exchange, value: string): void {
  const format = formatOf(x);
  ACTION.set(x, value.replaceAll('"', ""));
  if (!isSoap(format)) return;
  x.body = textOf(x);
  declareFormat(x, format);
}

/**
 * Adds a SOAP header block, or without one removes those of that name. Of WS-Addressing's there is only one of each.
 */
function setBlock(x: Exchange, name: string, namespace: string, replacement: XmlNode | undefined): void {
  if (!replacement && !isSoap(formatOf(x))) return;
  changeEnvelope(x, (envelope) => {
    const isSame = (old: XmlNode): boolean =>
      old.name === name &&
      (old.namespace === namespace || (namespace === ADDRESSING && old.namespace.endsWith("/addressing")));
    const replaces = !replacement || namespace.endsWith("/addressing");
    for (const old of headerOf(envelope)?.elements ?? []) if (replaces && isSame(old)) old.remove();
    if (replacement) makeHeader(envelope).append(replacement);
  });
}

/** `name` is one of WS-Addressing's headers that hold an address. */
export function setReference(x: Exchange, name: string, address: string | undefined): void {
  const content = XmlNode.element("wsa:Address", ADDRESSING, address ?? "");
  setBlock(
    x,
    name,
    ADDRESSING,
    address === undefined ? undefined : XmlNode.element(`wsa:${name}`, ADDRESSING, content),
  );
}

function header(element: XmlElement): Step {
  const written = attributesOf(element, {
    name: optionalText,
    action,
    ...valueAttributes,
    scope: choice(["default", "soap", "transport"], { doc: "", default: "default" }),
  });
  const blocks = written.action === "set" ? inlineXml(element) : [];
  if (blocks.length > 0)
    return step(element, blocks[0]!.name, (x) =>
      blocks.forEach((each) => setBlock(x, each.name, each.namespace, each.clone())),
    );
  const { name, scope } = written;
  if (name === undefined) throw invalid(element, '<header> needs "name", or the header as XML inside it.');
  const source = written.action === "remove" ? undefined : valueSource(element, written);
  const valueOf = (x: Exchange): string | undefined => source && String(source(x));
  if (scope === "transport") return step(element, name, (x) => write(x, scope, name, valueOf(x)));
  if (name === "To") return step(element, name, (x) => TO.set(x, valueOf(x)));
  if (name === "Action") return step(element, name, (x) => setAction(x, valueOf(x) ?? ""));
  const [local, prefix] = name.split(":").reverse() as [string, string | undefined];
  const namespace = prefix === undefined ? WS_ADDRESSING.has(name) && ADDRESSING : element.namespaces[prefix];
  if (!namespace)
    throw invalid(
      element,
      `The SOAP header "${name}" needs a declared namespace prefix.`,
      'For an HTTP header, write scope="transport".',
    );
  const contentOf = (value: string): XmlNode | string =>
    /^(From|ReplyTo|FaultTo)$/.test(name) ? XmlNode.element("wsa:Address", ADDRESSING, value) : value;
  return step(element, name, (x) =>
    setBlock(
      x,
      local,
      namespace,
      source && XmlNode.element(`${prefix ?? "wsa"}:${local}`, namespace, contentOf(valueOf(x)!)),
    ),
  );
}

export const propertyMediators: Record<string, MediatorReader> = {
  property,
  variable,
  header,
  propertyGroup: (element, reading) => block(element, reading.mediators(childrenOf(element, "property").property)),
};
