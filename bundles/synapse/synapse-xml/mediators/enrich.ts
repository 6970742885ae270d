import { choice, flag } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import { toText } from "caravanserai/camel-core";
import { stringifyJson } from "caravanserai/json";
import type { Exchange, Step } from "caravanserai/routes";
import { bodyOf } from "caravanserai/soap";
import { removeAll, isXmlNode, parseDocument, type XmlNode } from "caravanserai/xml";
import { directory } from "../directory.ts";
import { step } from "../flow/steps.ts";
import {
  changeEnvelope,
  envelopeOf,
  formatOf,
  isXml,
  jsonOf,
  setBody,
  setEnvelope,
  textOf,
} from "../message/envelope.ts";
import { compileExpression, JSON_EVAL, nodesOf, valueOfJson, type SynapseExpression } from "../message/expressions.ts";
import { Fragment, readJson } from "../message/fragment.ts";
import { inlineValue } from "../message/inline.ts";
import { copyOf, isObject, jsonToXml, xmlToJson } from "../message/json-xml.ts";
import { fromShorthand } from "../message/shorthand.ts";
import { attribute, attributesOf, childrenOf, invalid, required } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { optionalText } from "../read/values.ts";
import { compileRemovals } from "./json-removal.ts";

/** Nodes that nothing else holds, text, or JSON. */
type Content = XmlNode[] | string | Fragment;
type Action = "replace" | "child" | "sibling" | "remove";

export const PLAIN_PATH = /^\$?(\.?[\w-]|\[(\d+|'[\w-]+')\])*\.?$/;

const SOURCE_ATTRIBUTES = {
  type: choice(["custom", "envelope", "body", "property", "inline"], { doc: "", default: "custom" }),
  xpath: optionalText,
  property: optionalText,
  key: optionalText,
  clone: flag({ doc: "", default: true }),
};

function contentOf(value: unknown): Content {
  if (isXmlNode(value)) return [copyOf(value)];
  if (value instanceof Fragment)
    return value.kind === "xml" ? parseDocument(`<all>${value.text}</all>`).elements[0]!.elements : value;
  return toText(value);
}

function needed<T>(value: T | undefined, element: XmlElement, name: string): T {
  if (value === undefined) throw invalid(element, `This <${element.name}> needs "${name}".`);
  return value;
}

function ignoreOtherTypes(element: XmlElement, type: string, reading: Reading): void {
  for (const [name, usedBy] of Object.entries({ xpath: "custom", property: "property", key: "inline" }))
    if (type !== usedBy) reading.ignore(element, name, `the type is not "${usedBy}"`);
}

function copySelected(expression: SynapseExpression, x: Exchange): Content {
  if (expression.jsonPath !== undefined) return valueOfJson(expression.select(x));
  const selected = expression.select(x);
  if (!Array.isArray(selected)) return contentOf(expression.value(x));
  const nodes = nodesOf(selected);
  if (nodes.length === 0) throw new Error("The source of <enrich> selects nothing.");
  return nodes.every(({ kind }) => kind === "element")
    ? nodes.map((node) => copyOf(node))
    : nodes.map(({ text }) => text).join("");
}

/** `mayMove` is false where the target is a property: an element that is only kept there stays in the message. */
function readSource(
  element: XmlElement,
  reading: Reading,
  removing: boolean,
  mayMove: boolean,
): (x: Exchange) => Content {
  const { type, xpath, property, key, clone } = attributesOf(element, SOURCE_ATTRIBUTES);
  ignoreOtherTypes(element, type, reading);
  if (type === "envelope") return (x) => [envelopeOf(x).clone()];
  if (type === "body")
    return (x) =>
      formatOf(x) === "json"
        ? new Fragment("json", textOf(x))
        : bodyOf(envelopeOf(x)).elements.map((node) => copyOf(node));
  if (type === "property") {
    const name = needed(property, element, "property");
    return (x) => contentOf(x.properties.get(name));
  }
  if (type === "inline") {
    if (key !== undefined) reading.want("localEntry", key, element);
    const inline = inlineValue(element);
    const written =
      typeof inline === "string" && /^[{[]/.test(inline) ? valueOfJson(readJson(inline, element.at.file)) : inline;
    return () => contentOf(key === undefined ? written : directory.entry(key));
  }
  const expression = compileExpression(needed(xpath, element, "xpath"), element);
  return (x) => {
    const content = removing ? "" : copySelected(expression, x);
    if (removing || (mayMove && !clone && Array.isArray(content)))
      changeEnvelope(x, (envelope) => removeAll(nodesOf(expression.select(x, envelope))));
    return content;
  };
}

function asNodes(content: Content): (XmlNode | string)[] {
  if (content instanceof Fragment) return [jsonToXml(readJson(content.text))];
  return typeof content === "string" ? [content] : content;
}

function asJson(content: Content): unknown {
  if (Array.isArray(content))
    return content.length === 1 ? xmlToJson(content[0]!) : content.map((node) => xmlToJson(node));
  return content instanceof Fragment ? readJson(content.text) : content;
}

function place(spot: XmlNode | undefined, action: Action, content: Content): void {
  if (!spot) throw new Error("The target of <enrich> selects nothing.");
  if (action === "child") spot.append(...asNodes(content));
  else if (action === "sibling") spot.after(...asNodes(content));
  else if (typeof content === "string" || spot.kind === "attribute")
    spot.text = Array.isArray(content) ? content.map(({ text }) => text).join("") : String(content);
  else spot.replaceWith(...asNodes(content));
}

export function changeJson(x: Exchange, path: string, action: Action, content: Content): void {
  const root: Record<string, unknown> = { $: readJson(stringifyJson(jsonOf(x))) };
  const names = ["$", ...(path.match(/[\w-]+/g) ?? [])];
  const last = names.pop()!;
  const member = (holder: unknown, name: string): unknown =>
    Object.hasOwn(Object(holder) as object, name) ? (holder as Record<string, unknown>)[name] : undefined;
  const parent = names.reduce<unknown>(member, root);
  const container = action === "child" ? member(parent, last) : parent;
  if (typeof container !== "object" || container === null)
    throw new Error(`The message has no object or list for ${path}.`);
  const value = asJson(content);
  if (action === "remove" && Array.isArray(container)) container.splice(Number(last), 1);
  else if (action === "remove") Reflect.deleteProperty(container, last);
  else if (action === "replace") Reflect.set(container, last, value);
  else if (Array.isArray(container)) container.push(value);
  else if (isObject(value)) Object.defineProperties(container, Object.getOwnPropertyDescriptors(value));
  else throw new Error(`Only an object's members can be added to the object at ${path}.`);
  setBody(x, stringifyJson(root.$), "json");
}

function changeProperty(x: Exchange, name: string, action: Action, content: Content): void {
  const present = x.properties.get(name);
  if (action === "child" && present !== undefined) {
    const [parent] = nodesOf(contentOf(present));
    if (!parent) throw new Error(`The property ${name} holds no element to add a child to.`);
    x.properties.set(name, parent.append(...asNodes(content)));
    return;
  }
  if (!Array.isArray(content)) x.properties.set(name, content);
  else x.properties.set(name, content.length === 1 ? content[0] : new Fragment("xml", content.join("")));
}

function changeBody(x: Exchange, action: Action, content: Content): void {
  if (content instanceof Fragment)
    return action === "replace" ? setBody(x, content.text, "json") : changeJson(x, "$", "child", content);
  const setsText = typeof content === "string" && action === "replace";
  if (setsText && !isXml(formatOf(x))) return setBody(x, content, "text");
  changeEnvelope(x, (envelope) => {
    const body = bodyOf(envelope);
    const [payload] = body.elements;
    if (payload && (setsText || action !== "replace")) place(payload, action, content);
    else body.replaceChildren(...asNodes(content));
  });
}

function replaceEnvelope(x: Exchange, content: Content): void {
  const [envelope] = Array.isArray(content) ? content : [];
  if (envelope?.name !== "Envelope") throw new Error("Only a SOAP envelope can replace the envelope.");
  setEnvelope(x, envelope);
}

/** Removes from the JSON of a property, or else of the body. */
function jsonRemover(remove: (root: unknown) => void, property: string | undefined): (x: Exchange) => void {
  return (x) => {
    const root = readJson(property === undefined ? stringifyJson(jsonOf(x)) : toText(x.properties.get(property)));
    remove(root);
    if (property === undefined) setBody(x, stringifyJson(root), "json");
    else x.properties.set(property, new Fragment("json", stringifyJson(root)));
  };
}

export function enrich(element: XmlElement, reading: Reading): Step {
  attributesOf(element, {});
  const children = childrenOf(element, "source", "target");
  const target = required(element, "target", children.target);
  const { type, action, xpath, property } = attributesOf(target, {
    type: choice(["custom", "envelope", "body", "property"], { doc: "", default: "custom" }),
    action: choice(["replace", "child", "sibling", "remove"], { doc: "", default: "replace" }),
    xpath: optionalText,
    property: optionalText,
  });
  ignoreOtherTypes(target, type, reading);
  const origin = required(element, "source", children.source);
  const holder = type === "property" ? needed(property, target, "property") : undefined;
  const removed =
    action === "remove" ? JSON_EVAL.exec(fromShorthand(attribute(origin, "xpath") ?? ""))?.[1] : undefined;
  if (removed !== undefined) {
    attributesOf(origin, SOURCE_ATTRIBUTES);
    return step(element, action, jsonRemover(compileRemovals(removed, origin), holder));
  }
  if (action === "remove" && holder !== undefined)
    throw invalid(target, "Only a json-eval path can be removed from a property.");
  const source = readSource(origin, reading, action === "remove", holder === undefined);
  if (action === "remove") return step(element, action, source);
  if (type === "envelope" && action !== "replace") throw invalid(target, "An envelope can only be replaced.");
  if (type === "envelope") return step(element, type, (x) => replaceEnvelope(x, source(x)));
  if (type === "body") return step(element, type, (x) => changeBody(x, action, source(x)));
  if (holder !== undefined) return step(element, holder, (x) => changeProperty(x, holder, action, source(x)));
  const expression = compileExpression(needed(xpath, target, "xpath"), target);
  const { jsonPath } = expression;
  if (jsonPath !== undefined && !PLAIN_PATH.test(jsonPath))
    throw invalid(target, "A JSON target must be a plain path, such as $.order.lines[0].");
  const [, held, below] = /^\s*\$ctx:([\w.-]+)(.*)$/s.exec(xpath!) ?? [];
  return step(element, xpath, (x) => {
    const content = source(x);
    if (jsonPath !== undefined) return changeJson(x, jsonPath, action, content);
    if (held === undefined)
      return changeEnvelope(x, (envelope) => place(nodesOf(expression.select(x, envelope))[0], action, content));
    if (below!.trim() === "") return changeProperty(x, held, action, content);
    // Other branches share the property's tree.
    x.properties.set(held, nodesOf([x.properties.get(held)])[0]?.clone());
    place(nodesOf(expression.select(x))[0], action, content);
  });
}
