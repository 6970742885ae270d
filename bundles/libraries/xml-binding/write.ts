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
import { escapeAttribute, escapeText, isXmlNode, parseDocument } from "caravanserai/xml";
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
import { printSimple } from "./simple-types.ts";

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
    const xml = this.#element(root, value, this.#settings.indented ? "\n" : "");
    const nameEnd = this.#name(root).length + 1;
    if (this.#defaultNamespace !== "") declarations += ` xmlns="${escapeAttribute(this.#defaultNamespace)}"`;
    for (const [namespace, prefix] of this.#prefixes)
      declarations += ` xmlns:${prefix}="${escapeAttribute(namespace)}"`;
    return xml.slice(0, nameEnd) + declarations + xml.slice(nameEnd);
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
    const text = printSimple(type, value);
    if (text === undefined)
      this.#refuse(`is ${shown(value)}, which is no ${type.base}`, "Give it a value of that type.");
    if (type.base === "QName") return this.#prefixed(parseExpandedName(text));
    return this.#settings.filtersCharacters ? text.replace(NOT_XML, " ") : text;
  }

  /** `newline` is what comes before this element's end tag: nothing, or a line break and the indent. */
  #element(field: Field, value: unknown, newline: string): string {
    const { type } = field;
    const name = this.#name(field);
    if (isNothing(value)) return `<${name} ${this.#prefixed({ name: "nil", namespace: XSI })}="true"/>`;
    if (this.#path.push(field.key) > MAX_DEPTH) this.#refuse("holds itself", "XML has no form for a circle.");
    let xml: string;
    if (type.kind === "simple") xml = `<${name}>${escapeText(this.#text(type, value))}</${name}>`;
    else xml = type.kind === "any" ? this.#any(field, value) : this.#object(name, type, value, newline);
    this.#path.pop();
    return xml;
  }

  #any(field: Field, value: unknown): string {
    if (isXmlNode(value)) {
      const copy = (value.kind === "document" ? value.elements[0]! : value).clone();
      const prefix = field.namespace === "" ? "" : "any";
      return Object.assign(copy, { name: field.name, namespace: field.namespace, prefix }).toString();
    }
    const name = this.#name(field);
    const base = builtInFor(value);
    const text = escapeText(this.#text({ kind: "simple", base }, value));
    return `<${name}${this.#typeAttribute({ name: base, namespace: XSD })}>${text}</${name}>`;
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

  #object(name: string, declared: ComplexType, given: unknown, newline: string): string {
    const isPlain = isPlainObject(given);
    const isObject =
      isPlain || (typeof given === "object" && !Array.isArray(given) && (isRow(given) || isEmptyInstance(given)));
    if (!isObject && !declared.text)
      this.#refuse(`is ${shown(given)}, and must be an object`, `Its keys are: ${keysOf(declared).join(", ")}.`);
    const whole = isObject ? given : { [declared.text!.key]: given };
    const value = (whole instanceof Map ? Object.fromEntries(whole) : whole) as Record<string, unknown>;
    const type = this.#actualType(declared, value);
    // A class may have fields that are no part of its XML. In plain data, a stray key is a slip.
    if (isPlain || value !== given) this.#checkKeys(type, value);
    let tag = type === declared ? name : name + this.#typeAttribute(type);
    for (const field of type.attributes) {
      const item = memberOf(value, field);
      if (isNothing(item)) continue;
      this.#path.push(field.key);
      tag += ` ${this.#prefixed(field)}="${escapeAttribute(this.#text(field.type as SimpleType, item))}"`;
      this.#path.pop();
    }
    const content = this.#content(type, value, newline);
    return content === "" ? `<${tag}/>` : `<${tag}>${content}</${name}>`;
  }

  #checkKeys(type: ComplexType, value: Record<string, unknown>): void {
    const names = namesOf(type);
    for (const key in value) {
      if (names.has(key) || value[key] === undefined) continue;
      const keys = keysOf(type);
      this.#refuse(`has no "${key}"`, didYouMean(key, keys) ?? `Its keys are: ${keys.join(", ") || "none"}.`);
    }
  }

  #content(type: ComplexType, value: Record<string, unknown>, newline: string): string {
    if (type.text) {
      const text = value[type.text.key];
      if (isNothing(text)) return "";
      return escapeText(type.text.type.kind === "simple" ? this.#text(type.text.type, text) : toText(text));
    }
    const [first] = type.children;
    const isMixed = first?.kind === "group" && first.isMixed;
    const inner = isMixed ? "" : newline && `${newline}    `;
    let content = "";
    for (const child of type.children)
      content +=
        child.kind === "field" ? this.#child(child, memberOf(value, child), inner) : this.#group(child, value, inner);
    return content === "" || isMixed ? content : content + newline;
  }

  #child(field: Field, value: unknown, newline: string): string {
    if (isNothing(value)) {
      const isNil = field.nillable && !field.many && (value === null || field.required);
      return isNil ? newline + this.#element(field, null, newline) : "";
    }
    if (!field.many) return newline + this.#element(field, value, newline);
    const inner = field.wrapper === undefined ? newline : newline && `${newline}    `;
    let items = "";
    for (const item of Array.isArray(value) || value instanceof Set ? value : [value])
      if (field.nillable || !isNothing(item)) items += inner + this.#element(field, item, inner);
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
    if (member) return this.#element(member, only[1], newline);
    const keys = members.map((field) => field.key).join(", ");
    const hint = keys === "" ? "Each item is XML." : `Each item is an object with one of these keys: ${keys}.`;
    return this.#refuse(`has ${shown(item)} in "${key}" that fits none of its elements`, hint);
  }
}

function isEmptyInstance(value: object | null): boolean {
  return value !== null && "xml" in value.constructor;
}

/** A field is found under its key, or under its name in XML. */
function memberOf(object: Record<string, unknown>, { key, name }: Field): unknown {
  const value = object[key] ?? (name === key || key in object ? object[key] : object[name]);
  // Such as the "constructor" that every object has.
  return typeof value === "function" ? undefined : value;
}

const namesByType = new WeakMap<ComplexType, Set<string>>();

function namesOf(type: ComplexType): Set<string> {
  const known = namesByType.get(type);
  if (known) return known;
  const fields = [...type.attributes, ...type.children].filter((child) => child.kind === "field");
  const names = new Set([TYPE_KEY, ...keysOf(type), ...fields.map(({ name }) => name)]);
  namesByType.set(type, names);
  return names;
}

/** One element with all the prefixes that it needs, and no XML declaration. */
export function writeElement(element: Field, value: unknown, settings: WriteSettings = {}): string {
  return new Writer(element, settings).document(element, value);
}
