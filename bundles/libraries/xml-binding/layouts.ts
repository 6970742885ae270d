// What JAXB's annotations say in Java, a class says here in `static xml`.
import { Problem } from "caravanserai";
import { didYouMean } from "caravanserai/internal";
import { ANY_TYPE, complexType, type ComplexType, type Field, type Type } from "./model.ts";
import { keyOf } from "./names.ts";
import { BUILT_IN_NAMES, builtInType } from "./simple-types.ts";

/** A class, or any object, with a layout. */
export interface LaidOut {
  readonly xml: XmlLayout;
}

/** The name of one of XML Schema's types, such as `"int"`; a class with a layout; a function that gives one; or a list of one of those. */
export type FieldType = string | LaidOut | (() => LaidOut) | readonly FieldType[];

export interface FieldLayout {
  /** `"string"` by default. */
  readonly type?: FieldType;
  /** Its name in XML; the key by default. */
  readonly name?: string;
  readonly namespace?: string;
  readonly attribute?: boolean;
  /** It is the element's own text. */
  readonly value?: boolean;
  readonly required?: boolean;
  readonly nillable?: boolean;
  /** The element around a list's items. */
  readonly wrapper?: string;
}

export interface XmlLayout {
  /** The element that it is as a whole document. `true` names that after the class. */
  readonly root?: string | boolean;
  /** The name of its type; by default after the class. */
  readonly name?: string;
  readonly namespace?: string;
  /** Its child elements are in its namespace too. */
  readonly qualified?: boolean;
  /** In the order of the XML. */
  readonly fields: Readonly<Record<string, FieldType | FieldLayout>>;
}

const LAYOUT_KEYS = ["root", "name", "namespace", "qualified", "fields"];
const FIELD_KEYS = ["type", "name", "namespace", "attribute", "value", "required", "nillable", "wrapper"];
const XML_NAME = /^[\p{L}_][\p{L}\p{N}\p{M}_.-]*$/u;

export function hasLayout(value: unknown): value is LaidOut {
  const xml = (value as Partial<LaidOut> | null | undefined)?.xml;
  return typeof xml === "object" && xml !== null;
}

export function declarationInvalid(subject: string, message: string, hint?: string): Problem {
  return new Problem("DEFINITION_INVALID", { message: `${subject} ${message}.`, hint });
}

/** Nothing checks a declaration's types when it is deployed, so a slip in a key would pass unseen. */
export function checkKeys(declaration: object, allowed: readonly string[], subject: string): void {
  const unknown = Object.keys(declaration).find((key) => !allowed.includes(key));
  if (unknown === undefined) return;
  const hint = didYouMean(unknown, allowed) ?? `It takes: ${allowed.join(", ")}.`;
  throw declarationInvalid(subject, `has no setting "${unknown}"`, hint);
}

export function checkName(name: string, subject: string): string {
  if (!XML_NAME.test(name)) throw declarationInvalid(subject, `has the name "${name}", which XML does not allow`);
  return name;
}

function isFieldLayout(written: FieldType | FieldLayout): written is FieldLayout {
  return typeof written === "object" && !Array.isArray(written) && !hasLayout(written);
}

/** The types of a set of classes. `namespace` is that of the layouts that name none. */
export class Layouts {
  readonly #types = new Map<LaidOut, ComplexType>();
  readonly #namespace: string;
  readonly #packageName: string;

  constructor(namespace = "", packageName = "") {
    this.#namespace = namespace;
    this.#packageName = packageName;
  }

  /** The element that a class is as a whole document, if it says so. */
  root(owner: LaidOut): Field | undefined {
    const type = this.type(owner);
    const { root } = owner.xml;
    if (!root || !Object.hasOwn(owner, "xml")) return undefined;
    const name = root === true ? keyOf(nameOf(owner)) : checkName(root, `The layout of ${nameOf(owner)}`);
    return { kind: "field", name, namespace: type.namespace, key: name, type };
  }

  type(owner: LaidOut): ComplexType {
    const known = this.#types.get(owner);
    if (known) return known;
    const own = nameOf(owner);
    const { name = keyOf(own), namespace = this.#namespace, qualified, fields } = owner.xml;
    const subject = `The layout of ${own}`;
    checkKeys(owner.xml, LAYOUT_KEYS, subject);
    if (typeof fields !== "object") throw declarationInvalid(subject, 'needs "fields"');
    const type = complexType(checkName(name, subject), namespace, [this.#packageName, own].filter(Boolean).join("."));
    this.#types.set(owner, type);
    type.root = this.root(owner);
    const parent: unknown = Object.getPrototypeOf(owner);
    if (hasLayout(parent)) this.#inherit(type, this.type(parent));
    for (const [key, written] of Object.entries(Object.hasOwn(owner, "xml") ? fields : {})) {
      const field = this.field(key, written, qualified ? namespace : "", `"${key}" of ${own}`);
      const { attribute, value } = isFieldLayout(written) ? written : ({} as FieldLayout);
      if ((attribute || value) && (field.type.kind !== "simple" || field.many))
        throw declarationInvalid(`"${key}" of ${own}`, "is an attribute or a value, so its type must be a simple one");
      if (value) type.text = field;
      else (attribute ? type.attributes : type.children).push(field);
    }
    if (type.text && type.children.length > 0) throw declarationInvalid(subject, "has both a value and child elements");
    return type;
  }

  /** `elementNamespace` is that of an element that names none. */
  field(key: string, written: FieldType | FieldLayout, elementNamespace: string, subject: string): Field {
    const layout = isFieldLayout(written) ? written : { type: written };
    checkKeys(layout, FIELD_KEYS, subject);
    const { type = "string", name = key, attribute, required, nillable, wrapper } = layout;
    const many = Array.isArray(type);
    if (wrapper !== undefined && !many) throw declarationInvalid(subject, "has a wrapper, so its type must be a list");
    return {
      kind: "field",
      key,
      name: checkName(name, subject),
      namespace: layout.namespace ?? (attribute ? "" : elementNamespace),
      type: this.#typeOf(many ? (type as readonly FieldType[])[0] : type, subject),
      many,
      required,
      nillable,
      wrapper: wrapper === undefined ? undefined : checkName(wrapper, subject),
    };
  }

  #inherit(type: ComplexType, base: ComplexType): void {
    type.base = base;
    type.text = base.text;
    type.attributes.push(...base.attributes);
    type.children.push(...base.children);
    base.derived.push(type);
  }

  #typeOf(written: FieldType | undefined, subject: string): Type {
    if (written === "anyType") return ANY_TYPE;
    if (typeof written === "string") {
      const type = builtInType(written);
      if (type) return type;
      const hint = didYouMean(written, BUILT_IN_NAMES) ?? "Use a type of XML Schema, such as int, decimal or date.";
      throw declarationInvalid(subject, `has the unknown type "${written}"`, hint);
    }
    // An arrow function, which has no prototype, defers a class that is declared further down.
    const owner: unknown = typeof written === "function" && !Object.hasOwn(written, "prototype") ? written() : written;
    if (hasLayout(owner)) return this.type(owner);
    throw declarationInvalid(subject, "has a type with no layout", 'Give its class "static xml = { fields: { … } }".');
  }
}

function nameOf(owner: LaidOut): string {
  return typeof owner === "function"
    ? (owner as () => void).name
    : (owner.xml.name ?? String(owner.xml.root ?? "object"));
}
