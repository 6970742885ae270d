// From plain objects to XML.
import { didYouMean } from "caravanserai/internal";
import {
  declaredClass,
  isNothing,
  isNumeric,
  isPlainObject,
  isRow,
  simpleName,
  toText,
  unsuitable,
} from "caravanserai/values";
import { escapeAttribute, escapeText, isXmlNode, parseDocument, type XmlNode } from "caravanserai/xml";
import {
  familyOf,
  keysOf,
  TYPE_KEY,
  XSD,
  XSI,
  type ComplexType,
  type Field,
  type Group,
  type QName,
  type SimpleType,
  type Type,
} from "./model.ts";
import { parseExpandedName } from "./names.ts";
import { printerOf } from "./simple-types.ts";
import { Member, planOf, type Tags, type WritingPlan } from "./writing-plan.ts";

export interface WriteSettings {
  /** Puts each element on a line of its own. */
  readonly indented?: boolean;
  /** By namespace. */
  readonly prefixes?: Readonly<Record<string, string>>;
  /** Further attributes of the outer element, in XML Schema's instance namespace. */
  readonly instanceAttributes?: Readonly<Record<string, string | undefined>>;
  /** Makes a space of each character that XML cannot hold, where writing would fail. */
  readonly filtersCharacters?: boolean;
}

const NOT_XML = /[^\t\n\r -\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]/gu;
const USUAL_PREFIXES = new Map([
  [XSI, "xsi"],
  [XSD, "xs"],
]);
const MAX_DEPTH = 1000;
const qualifiedTypes = new WeakMap<ComplexType, boolean>();

/** Whether all that a type may hold is in a namespace, so that one can be the default. */
function isQualified(type: Type, seen = new Set<Type>()): boolean {
  if (type.kind !== "complex") return type.kind === "simple" && type.base !== "QName";
  if (seen.has(type)) return true;
  seen.add(type);
  const fits = (field: Field): boolean => field.namespace !== "" && isQualified(field.type, seen);
  const fitsChild = (child: Field | Group): boolean =>
    child.kind === "field" ? fits(child) : !child.takesAny && child.members.every(fits);
  return type.children.every(fitsChild) && type.derived.every((derived) => isQualified(derived, seen));
}

function takesDefaultNamespace({ type }: Field): boolean {
  if (type.kind !== "complex") return isQualified(type);
  if (!qualifiedTypes.has(type)) qualifiedTypes.set(type, isQualified(type));
  return qualifiedTypes.get(type)!;
}

/** JAXB names the type of a value that stands where anything may. */
function builtInFor(value: unknown): string {
  if (typeof value === "boolean") return "boolean";
  if (value instanceof Date) return "dateTime";
  if (value instanceof Uint8Array) return "base64Binary";
  if (typeof value === "bigint" || Number.isInteger(value)) return "long";
  return isNumeric(value) ? "decimal" : "string";
}

function shown(value: unknown): string {
  if (Array.isArray(value)) return "a list";
  return isRow(value) ? "an object" : `"${value instanceof Uint8Array ? "bytes" : toText(value).slice(0, 60)}"`;
}

class Writer {
  readonly #settings: WriteSettings;
  readonly #defaultNamespace: string;
  readonly #prefixes = new Map<string, string>();
  readonly #path: string[] = [];

  constructor(root: Field, settings: WriteSettings) {
    this.#settings = settings;
    const hasPrefix = Boolean(settings.prefixes?.[root.namespace]);
    this.#defaultNamespace = !hasPrefix && takesDefaultNamespace(root) ? root.namespace : "";
  }

  document(root: Field, value: unknown): string {
    let declarations = "";
    for (const [name, text] of Object.entries(this.#settings.instanceAttributes ?? {}))
      if (text !== undefined) declarations += ` ${this.#prefixed({ name, namespace: XSI })}="${escapeAttribute(text)}"`;
    if (root.type.kind === "any" && isXmlNode(value)) return renamed(value, root);
    const member = new Member(root);
    const tags = member.tags(this.#name(root));
    // The declarations are known only afterwards, and cutting the text to put them in would copy all of it.
    const rest = this.#afterName(member, tags, value, this.#settings.indented ? "\n" : "");
    if (this.#defaultNamespace !== "") declarations += ` xmlns="${escapeAttribute(this.#defaultNamespace)}"`;
    for (const [namespace, prefix] of this.#prefixes)
      declarations += ` xmlns:${prefix}="${escapeAttribute(namespace)}"`;
    return tags.start + declarations + rest;
  }

  #refuse(complaint: string, hint: string): never {
    throw unsuitable(`${this.#path.slice(0, 20).join(".")} ${complaint}.`, hint, "jakarta.xml.bind.MarshalException");
  }

  #prefixed({ name, namespace }: QName): string {
    if (namespace === "") return name;
    if (namespace === "http://www.w3.org/XML/1998/namespace") return `xml:${name}`;
    if (!this.#prefixes.has(namespace)) {
      const wanted = this.#settings.prefixes?.[namespace] || USUAL_PREFIXES.get(namespace);
      this.#prefixes.set(namespace, wanted ?? `ns${this.#prefixes.size + 2}`);
    }
    return `${this.#prefixes.get(namespace)}:${name}`;
  }

  #name(element: QName): string {
    return element.namespace === this.#defaultNamespace ? element.name : this.#prefixed(element);
  }

  #typeAttribute(type: QName): string {
    return ` ${this.#prefixed({ name: "type", namespace: XSI })}="${this.#name(type)}"`;
  }

  #text(type: SimpleType, value: unknown): string {
    const text = printerOf(type)(value);
    if (text === undefined)
      this.#refuse(`is ${shown(value)}, which is no ${type.base}`, "Give it a value of that type.");
    if (type.base === "QName") return this.#prefixed(parseExpandedName(text));
    return this.#settings.filtersCharacters ? text.replace(NOT_XML, " ") : text;
  }

  /** The text of a simple member. What its printer cannot do alone, refusals included, takes the long way. */
  #textOf({ field, key, print }: Member, value: unknown): string {
    const printed = this.#settings.filtersCharacters ? undefined : print?.(value);
    if (printed !== undefined) return printed;
    this.#path.push(key);
    const text = this.#text(field.type as SimpleType, value);
    this.#path.pop();
    return text;
  }

  /** `newline` is what comes before this element's end tag: nothing, or a line break and the indent. */
  #element(member: Member, value: unknown, newline: string): string {
    const tags = member.tags(this.#name(member));
    if (member.print && !isNothing(value)) return tags.open + escapeText(this.#textOf(member, value)) + tags.close;
    const { field } = member;
    if (field.type.kind === "any" && isXmlNode(value)) return renamed(value, field);
    return tags.start + this.#afterName(member, tags, value, newline);
  }

  /** An element from behind its name in the start tag. */
  #afterName(member: Member, tags: Tags, value: unknown, newline: string): string {
    const { type } = member.field;
    if (isNothing(value)) return ` ${this.#prefixed({ name: "nil", namespace: XSI })}="true"/>`;
    if (type.kind === "simple") return `>${escapeText(this.#textOf(member, value))}${tags.close}`;
    if (this.#path.push(member.key) > MAX_DEPTH) this.#refuse("holds itself", "XML has no form for a circle.");
    const xml = type.kind === "any" ? this.#anyValue(tags, value) : this.#object(tags, type, value, newline);
    this.#path.pop();
    return xml;
  }

  #anyValue(tags: Tags, value: unknown): string {
    const base = builtInFor(value);
    const text = escapeText(this.#text({ kind: "simple", base }, value));
    return `${this.#typeAttribute({ name: base, namespace: XSD })}>${text}${tags.close}`;
  }

  #actualType(declared: ComplexType, value: Record<string, unknown>): ComplexType {
    const stated = value[TYPE_KEY];
    if (stated === undefined && declared.derived.length === 0) return declared;
    const family = familyOf(declared);
    const className = simpleName(
      isPlainObject(value) ? (declaredClass(value) ?? "") : (value as object).constructor.name,
    );
    if (stated === undefined) return family.find((type) => simpleName(type.className) === className) ?? declared;
    const named = family.find(({ name }) => name === stated);
    return (
      named ??
      this.#refuse(
        `has the unknown ${TYPE_KEY} ${shown(stated)}`,
        `It may be: ${family.map(({ name }) => name).join(", ")}.`,
      )
    );
  }

  #object(tags: Tags, declared: ComplexType, given: unknown, newline: string): string {
    const isPlain = isPlainObject(given);
    const isObject =
      isPlain || (typeof given === "object" && !Array.isArray(given) && (isRow(given) || isEmptyInstance(given)));
    if (!isObject && !declared.text)
      this.#refuse(`is ${shown(given)}, and must be an object`, `Its keys are: ${keysOf(declared).join(", ")}.`);
    const whole = isObject ? given : { [declared.text!.key]: given };
    const value = (whole instanceof Map ? Object.fromEntries(whole) : whole) as Record<string, unknown>;
    const type = this.#actualType(declared, value);
    // A class may have fields that are no part of its XML. In plain data, a stray key is a slip.
    const plan = planOf(type);
    if (isPlain || value !== given) this.#checkKeys(type, plan, value);
    let attributes = type === declared ? "" : this.#typeAttribute(type);
    for (const member of plan.attributes) {
      const item = valueOf(value, member);
      if (isNothing(item)) continue;
      attributes += `${member.tags(this.#prefixed(member)).assignment}${escapeAttribute(this.#textOf(member, item))}"`;
    }
    const content = this.#content(type, plan, value, newline);
    return content === "" ? `${attributes}/>` : `${attributes}>${content}${tags.close}`;
  }

  #checkKeys(type: ComplexType, { names }: WritingPlan, value: Record<string, unknown>): void {
    for (const key in value) {
      if (names.has(key) || value[key] === undefined) continue;
      const keys = keysOf(type);
      this.#refuse(`has no "${key}"`, didYouMean(key, keys) ?? `Its keys are: ${keys.join(", ") || "none"}.`);
    }
  }

  #content(type: ComplexType, plan: WritingPlan, value: Record<string, unknown>, newline: string): string {
    if (type.text) {
      const text = value[type.text.key];
      if (isNothing(text)) return "";
      return escapeText(type.text.type.kind === "simple" ? this.#text(type.text.type, text) : toText(text));
    }
    const { isMixed, children } = plan;
    const inner = isMixed ? "" : newline && `${newline}    `;
    let content = "";
    for (const child of children)
      content +=
        child instanceof Member ? this.#child(child, valueOf(value, child), inner) : this.#group(child, value, inner);
    return content === "" || isMixed ? content : content + newline;
  }

  #child(member: Member, value: unknown, newline: string): string {
    const { field } = member;
    if (isNothing(value)) {
      const isNil = field.nillable && !member.many && (value === null || field.required);
      return isNil ? newline + this.#element(member, null, newline) : "";
    }
    if (!member.many) return newline + this.#element(member, value, newline);
    const inner = field.wrapper === undefined ? newline : newline && `${newline}    `;
    let items = "";
    for (const item of Array.isArray(value) || value instanceof Set ? value : [value])
      if (field.nillable || !isNothing(item)) items += inner + this.#element(member, item, inner);
    if (field.wrapper === undefined) return items;
    const wrapper = this.#name({ name: field.wrapper, namespace: field.namespace });
    return items === "" ? `${newline}<${wrapper}/>` : `${newline}<${wrapper}>${items}${newline}</${wrapper}>`;
  }

  #group(group: Group, holder: Record<string, unknown>, newline: string): string {
    let content = "";
    for (const item of [holder[group.key] ?? []].flat()) {
      if (typeof item === "string" && group.isMixed) content += escapeText(item);
      else if (group.takesAny && (isXmlNode(item) || typeof item === "string"))
        content += newline + (isXmlNode(item) ? item : parseDocument(item).elements[0]!).toString();
      else content += newline + this.#member(group, item, newline);
    }
    return content;
  }

  #member({ key, members }: Group, item: unknown, newline: string): string {
    const [only, second] = isPlainObject(item) ? Object.entries(item) : [];
    const member = only && !second && members.find((field) => field.key === only[0] || field.name === only[0]);
    if (member) return this.#element(new Member(member), only[1], newline);
    const keys = members.map((field) => field.key).join(", ");
    const hint = keys === "" ? "Each item is XML." : `Each item is an object with one of these keys: ${keys}.`;
    return this.#refuse(`has ${shown(item)} in "${key}" that fits none of its elements`, hint);
  }
}

function isEmptyInstance(value: object | null): boolean {
  return value !== null && "xml" in value.constructor;
}

/** A field is found under its key, or under its name in XML. */
function valueOf(object: Record<string, unknown>, { key, name }: Member): unknown {
  const value = object[key] ?? (name === key || key in object ? object[key] : object[name]);
  // Such as the "constructor" that every object has.
  return typeof value === "function" ? undefined : value;
}

/** A node that stands where anything may, under its field's name. */
function renamed(node: XmlNode, { name, namespace }: Field): string {
  const copy = (node.kind === "document" ? node.elements[0]! : node).clone();
  return Object.assign(copy, { name, namespace, prefix: namespace === "" ? "" : "any" }).toString();
}

/** One element with all the prefixes that it needs, and no XML declaration. */
export function writeElement(element: Field, value: unknown, settings: WriteSettings = {}): string {
  return new Writer(element, settings).document(element, value);
}
