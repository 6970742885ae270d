// What a schema says of a document's shape, as far as reading and writing objects needs it.

export const XSD = "http://www.w3.org/2001/XMLSchema";
export const XSI = "http://www.w3.org/2001/XMLSchema-instance";
/** The key that names an object's type, where that is derived from the one that its element declares. */
export const TYPE_KEY = "@type";

export interface QName {
  readonly name: string;
  readonly namespace: string;
}

export interface SimpleType {
  readonly kind: "simple";
  /** The built-in type that it comes down to, such as `int`. */
  readonly base: string;
  /** Values with spaces between them. */
  readonly isList?: boolean;
}

/** Anything may stand there. */
export interface AnyType {
  readonly kind: "any";
}

export interface ComplexType {
  readonly kind: "complex";
  /** Empty for a type that is declared inside its element. */
  readonly name: string;
  readonly namespace: string;
  /** The class that JAXB has for it. */
  readonly className: string;
  readonly attributes: Field[];
  readonly children: (Field | Group)[];
  /** Where it holds a value in place of children. */
  text?: Field;
  /** The types that extend it directly. */
  readonly derived: ComplexType[];
  base?: ComplexType;
  /** The element that its class declares for a whole document. */
  root?: Field;
  /** It has a choice, or its children come in any order. */
  isUnordered?: boolean;
}

export type Type = SimpleType | AnyType | ComplexType;

/** An element or an attribute. */
export interface Field extends QName {
  readonly kind: "field";
  /** Its name in the object. */
  readonly key: string;
  readonly type: Type;
  readonly many?: boolean;
  readonly required?: boolean;
  readonly nillable?: boolean;
  /** The text that an absent attribute or an empty element stands for. */
  readonly fallback?: string;
  /** The element around a list's items. */
  readonly wrapper?: string;
}

/**
 * Children whose order among each other matters. Each item is an object with one member's key, or text in mixed
 * content, or the element itself where the schema allows any.
 */
export interface Group {
  readonly kind: "group";
  readonly key: string;
  readonly members: readonly Field[];
  readonly many: boolean;
  readonly isMixed?: boolean;
  readonly takesAny?: boolean;
}

export const ANY_TYPE: AnyType = { kind: "any" };
export const STRING_TYPE: SimpleType = { kind: "simple", base: "string" };

export function complexType(name: string, namespace: string, className: string): ComplexType {
  return { kind: "complex", name, namespace, className, attributes: [], children: [], derived: [] };
}

/** As in `{urn:orders}order`. */
export function expandedName({ name, namespace }: QName): string {
  return namespace === "" ? name : `{${namespace}}${name}`;
}

export function sameName(first: QName, second: QName): boolean {
  return first.name === second.name && first.namespace === second.namespace;
}

/** A type and all that extend it. */
export function familyOf(type: ComplexType): ComplexType[] {
  return [type, ...type.derived.flatMap(familyOf)];
}

/** Every element that a type may hold directly. */
export function elementsOf({ children }: ComplexType): Field[] {
  return children.flatMap((child) => (child.kind === "field" ? child : child.members));
}

export function keysOf({ attributes, children, text }: ComplexType): string[] {
  return [...attributes, ...children, ...(text ? [text] : [])].map(({ key }) => key);
}
