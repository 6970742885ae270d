// From XML to plain objects.
import { Problem } from "caravanserai";
import { declareClass, malformed } from "caravanserai/values";
import type { XmlNode } from "caravanserai/xml";
import {
  elementsOf,
  expandedName,
  familyOf,
  sameName,
  TYPE_KEY,
  XSD,
  XSI,
  type ComplexType,
  type Field,
  type QName,
  type Type,
} from "./model.ts";
import { parseExpandedName, resolveName } from "./names.ts";
import { planOf, type ReadingPlan, type Slot } from "./reading-plan.ts";
import { builtInType, parserOf } from "./simple-types.ts";

export interface ReadSettings {
  /** An element that the type does not have is refused, as CXF does. JAXB alone skips it. */
  readonly strict: boolean;
}

const NIL: QName = { name: "nil", namespace: XSI };
const STATED_TYPE: QName = { name: "type", namespace: XSI };

function pathOf(node: XmlNode): string {
  const { parent, kind, name } = node;
  if (kind === "document" || (name === "Body" && parent?.name === "Envelope")) return "";
  const namesakes = parent?.elements.filter((sibling) => sameName(sibling, node)) ?? [];
  const position = kind === "element" && namesakes.length > 1 ? `[${namesakes.indexOf(node) + 1}]` : "";
  return `${parent ? pathOf(parent) : ""}/${kind === "attribute" ? "@" : ""}${name}${position}`;
}

export function unmarshalError(node: XmlNode, complaint: string): unknown {
  const problem = new Problem("XML_MALFORMED", { message: `${pathOf(node)} ${complaint}.` });
  return malformed(problem, "jakarta.xml.bind.UnmarshalException");
}

function readText(node: XmlNode, type: Type, text: string): unknown {
  if (type.kind !== "simple") return text;
  if (type.base === "QName") return expandedName(resolveName(text, node.kind === "element" ? node : node.parent!));
  const value = parserOf(type)(text);
  if (value !== undefined) return value;
  // Many senders write an empty element for a number or a date that they do not have.
  if (text.trim() === "") return null;
  throw unmarshalError(node, `holds "${text.trim().slice(0, 60)}", which is no ${type.base}`);
}

function unexpected(child: XmlNode, expected: readonly Field[]): unknown {
  const names = expected.slice(0, 20).map(expandedName).join(", ") || "no elements";
  return unmarshalError(child, `is the unexpected element ${expandedName(child)}. Expected: ${names}`);
}

function readWrapped(wrapper: XmlNode, field: Field, settings: ReadSettings): unknown[] {
  const stranger = settings.strict ? wrapper.elements.find((item) => !sameName(item, field)) : undefined;
  if (stranger) throw unexpected(stranger, [field]);
  return wrapper.elements.filter((item) => sameName(item, field)).map((item) => readElement(item, field, settings));
}

type Fields = Record<string, unknown>;

/** A key may be the name of what every object has, such as "constructor". */
function has(object: Fields, key: string): boolean {
  return object[key] !== undefined && (Array.isArray(object[key]) || Object.hasOwn(object, key));
}

function put(object: Fields, { key, many }: { key: string; many?: boolean }, value: unknown, node: XmlNode): void {
  if (!has(object, key)) object[key] = many ? [value] : value;
  else if (many) (object[key] as unknown[]).push(value);
  // JAXB would keep the last one and lose the others.
  else throw unmarshalError(node, "is repeated, and may stand only once");
}

function readSlot(node: XmlNode, { field, parse }: Slot, settings: ReadSettings): unknown {
  const text = node.attributes.length === 0 ? node.bareText : undefined;
  const value = parse && text !== undefined ? parse(text) : undefined;
  return value ?? readElement(node, field, settings);
}

function readChildren(
  node: XmlNode,
  type: ComplexType,
  plan: ReadingPlan,
  object: Fields,
  settings: ReadSettings,
): void {
  const { elements, mixed, open } = plan;
  for (const child of node.children) {
    if (mixed && child.kind === "text") put(object, mixed, child.value, child);
    if (child.kind !== "element") continue;
    const first = elements.get(child.name);
    let slot = first;
    while (slot && slot.namespace !== child.namespace) slot = slot.namesake;
    if (slot?.group) put(object, slot, { [slot.field.key]: readSlot(child, slot, settings) }, child);
    else if (slot?.isWrapped)
      put(object, { key: slot.key, many: false }, readWrapped(child, slot.field, settings), child);
    else if (slot) put(object, slot, readSlot(child, slot, settings), child);
    else if (open) put(object, open, child.clone(), child);
    // A known name in another namespace is a slip that would leave the whole object empty.
    else if (settings.strict || first) throw unexpected(child, elementsOf(type));
  }
  for (const key of plan.lists) if (!has(object, key)) object[key] = [];
}

function attributeOf(node: XmlNode, { name, namespace }: QName): XmlNode | undefined {
  for (const attribute of node.attributes)
    if (attribute.name === name && attribute.namespace === namespace) return attribute;
  return undefined;
}

function readObject(node: XmlNode, type: ComplexType, isDerived: boolean, settings: ReadSettings): object {
  const plan = planOf(type);
  const object: Fields = {};
  // First, while all objects are still of one shape.
  declareClass(object, type.className);
  if (isDerived) object[TYPE_KEY] = type.name;
  if (type.text) object[type.text.key] = readText(node, type.text.type, node.text);
  else readChildren(node, type, plan, object, settings);
  for (const slot of plan.attributes) {
    const { field, key, parse } = slot;
    const attribute = attributeOf(node, slot);
    if (attribute) object[key] = parse?.(attribute.value) ?? readText(attribute, field.type, attribute.value);
    else if (field.fallback !== undefined) object[key] = readText(node, field.type, field.fallback);
  }
  return object;
}

/** An element of any type is its value if it says which or holds only text, and else stays an element. */
function readAny(node: XmlNode, stated: string | undefined): unknown {
  const name = stated === undefined ? undefined : parseExpandedName(stated);
  const type = name?.namespace === XSD ? builtInType(name.name) : undefined;
  if (type) return readText(node, type, node.text);
  return node.elements.length === 0 && node.attributes.length === 0 ? node.text : node.clone();
}

/** The value of an element, whatever its name. */
export function readContent(node: XmlNode, type: Type, settings: ReadSettings, fallback?: string): unknown {
  const nil = attributeOf(node, NIL);
  if (nil && /^\s*(true|1)\s*$/.test(nil.value)) return null;
  if (type.kind === "simple") {
    const nested = node.elements[0];
    if (nested) throw unexpected(nested, []);
    return readText(node, type, node.text || (fallback ?? ""));
  }
  const written = attributeOf(node, STATED_TYPE)?.value;
  const stated = written === undefined ? undefined : resolveName(written, node);
  if (type.kind === "any") return readAny(node, stated && expandedName(stated));
  const actual = stated ? familyOf(type).find((candidate) => sameName(candidate, stated)) : type;
  if (!actual && settings.strict) throw unmarshalError(node, `has the unknown type ${expandedName(stated!)}`);
  return readObject(node, actual ?? type, actual !== undefined && actual !== type, settings);
}

export function readElement(node: XmlNode, field: Field, settings: ReadSettings): unknown {
  return readContent(node, field.type, settings, field.fallback);
}
