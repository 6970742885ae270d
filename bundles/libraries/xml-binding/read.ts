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
  type Group,
  type Type,
} from "./model.ts";
import { parseExpandedName, resolveName } from "./names.ts";
import { builtInType, parseSimple } from "./simple-types.ts";

export interface ReadSettings {
  /** An element that the type does not have is refused, as CXF does. JAXB alone skips it. */
  readonly strict: boolean;
}

interface Slot {
  readonly field: Field;
  readonly group?: Group;
}

/** By local name. */
const slotsByType = new WeakMap<ComplexType, Map<string, Slot[]>>();

function slotsOf(type: ComplexType): Map<string, Slot[]> {
  const known = slotsByType.get(type);
  if (known) return known;
  const slots = new Map<string, Slot[]>();
  for (const child of type.children) {
    const own = child.kind === "field" ? [{ field: child }] : child.members.map((field) => ({ field, group: child }));
    for (const slot of own) {
      const name = slot.field.wrapper ?? slot.field.name;
      slots.set(name, [...(slots.get(name) ?? []), slot]);
    }
  }
  slotsByType.set(type, slots);
  return slots;
}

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
  const value = parseSimple(type, text);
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

function put(object: Record<string, unknown>, { key, many }: Field | Group, value: unknown, node: XmlNode): void {
  if (!Object.hasOwn(object, key)) object[key] = many ? [value] : value;
  else if (many) (object[key] as unknown[]).push(value);
  // JAXB would keep the last one and lose the others.
  else throw unmarshalError(node, "is repeated, and may stand only once");
}

function readChildren(node: XmlNode, type: ComplexType, object: Record<string, unknown>, settings: ReadSettings): void {
  const slots = slotsOf(type);
  let mixed: Group | undefined;
  let open: Group | undefined;
  for (const child of type.children) {
    if (child.kind === "group" && child.isMixed) mixed = child;
    if (child.kind === "group" && child.takesAny) open ??= child;
  }
  for (const child of node.children) {
    if (child.kind === "text" && mixed) put(object, mixed, child.value, child);
    if (child.kind !== "element") continue;
    const namesakes = slots.get(child.name);
    const slot = namesakes?.find(({ field }) => field.namespace === child.namespace);
    if (slot?.group) put(object, slot.group, { [slot.field.key]: readElement(child, slot.field, settings) }, child);
    else if (slot?.field.wrapper !== undefined) object[slot.field.key] = readWrapped(child, slot.field, settings);
    else if (slot) put(object, slot.field, readElement(child, slot.field, settings), child);
    else if (open) put(object, open, child.clone(), child);
    // A known name in another namespace is a slip that would leave the whole object empty.
    else if (settings.strict || namesakes) throw unexpected(child, elementsOf(type));
  }
  for (const child of type.children) {
    const isList = child.many && (child.kind === "group" || child.wrapper === undefined);
    if (isList && !Object.hasOwn(object, child.key)) object[child.key] = [];
  }
}

function readObject(node: XmlNode, type: ComplexType, isDerived: boolean, settings: ReadSettings): object {
  const object: Record<string, unknown> = {};
  if (isDerived) object[TYPE_KEY] = type.name;
  if (type.text) object[type.text.key] = readText(node, type.text.type, node.text);
  else readChildren(node, type, object, settings);
  for (const field of type.attributes) {
    const attribute = node.attributes.find((candidate) => sameName(candidate, field));
    if (attribute) object[field.key] = readText(attribute, field.type, attribute.value);
    else if (field.fallback !== undefined) object[field.key] = readText(node, field.type, field.fallback);
  }
  declareClass(object, type.className);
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
  const hasAttributes = node.attributes.length > 0;
  if (hasAttributes && /^\s*(true|1)\s*$/.test(node.attribute("nil", XSI) ?? "")) return null;
  if (type.kind === "simple") {
    const nested = node.children.find(({ kind }) => kind === "element");
    if (nested) throw unexpected(nested, []);
    return readText(node, type, node.text || (fallback ?? ""));
  }
  const written = hasAttributes ? node.attribute("type", XSI) : undefined;
  const stated = written === undefined ? undefined : resolveName(written, node);
  if (type.kind === "any") return readAny(node, stated && expandedName(stated));
  const actual = stated ? familyOf(type).find((candidate) => sameName(candidate, stated)) : type;
  if (!actual && settings.strict) throw unmarshalError(node, `has the unknown type ${expandedName(stated!)}`);
  return readObject(node, actual ?? type, actual !== undefined && actual !== type, settings);
}

export function readElement(node: XmlNode, field: Field, settings: ReadSettings): unknown {
  return readContent(node, field.type, settings, field.fallback);
}
