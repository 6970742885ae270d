// Reads XML Schemas into the model. It takes their shapes and leaves their constraints to the validator.
import { didYouMean } from "caravanserai/internal";
import type { XmlNode } from "caravanserai/xml";
import { childrenIn, schemaInvalid, schemaPartsOf, type Documents, type SchemaPart } from "./documents.ts";
import {
  ANY_TYPE,
  complexType,
  elementsOf,
  expandedName,
  STRING_TYPE,
  XSD,
  type ComplexType,
  type Field,
  type Group,
  type QName,
  type SimpleType,
  type Type,
} from "./model.ts";
import { classNameOf, keyOf, packageOf, resolveName } from "./names.ts";
import { builtInType } from "./simple-types.ts";

type Kind = "element" | "attribute" | "type" | "group" | "attributeGroup";
type Child = Field | Group;

/** A declaration, and the schema that it stands in. */
interface Declared {
  readonly node: XmlNode;
  readonly part: SchemaPart;
}

const PARTICLES = ["element", "any", "group", "sequence", "choice", "all"];
/** The namespaces whose schemas are never fetched. Their few types hold bytes or text. */
const STANDARD_NAMESPACE = /^http:\/\/(www\.w3\.org|schemas\.xmlsoap\.org|ws-i\.org)\//;
const MAX_GROUP_DEPTH = 100;
const NAMES_IN_KEY = 3;

function inner({ node, part }: Declared, ...names: string[]): Declared[] {
  return childrenIn(node, XSD, ...names).map((child) => ({ node: child, part }));
}

function isTrue(node: XmlNode, attribute: string): boolean {
  return /^(true|1)$/.test(node.attribute(attribute) ?? "");
}

function groupOf(key: string, children: readonly Child[], isMixed = false): Group {
  const fields = children.flatMap((child) => (child.kind === "field" ? child : child.members));
  const members = [...new Map(fields.map((field) => [expandedName(field), field])).values()];
  const takesAny = children.some((child) => child.kind === "group" && child.takesAny);
  return { kind: "group", key, members, many: true, isMixed, takesAny };
}

export class Schemas {
  readonly #declared = new Map<string, Declared>();
  readonly #types = new Map<XmlNode, Map<string, Type>>();
  /** Types whose content is yet to be read. Doing so later lets types refer to each other in any order. */
  readonly #unfilled = new Map<ComplexType, Declared>();
  readonly #substitutes = new Map<string, Declared[]>();
  readonly #elements = new Map<string, Field>();

  constructor(documents: Documents) {
    const all = schemaPartsOf(documents).flatMap((part) => {
      const schema = { node: part.node, part };
      if (inner(schema, "redefine", "override").length > 0)
        throw schemaInvalid(part.location, "It redefines another schema, which is not supported.", "Merge the two.");
      return inner(schema, "element", "attribute", "complexType", "simpleType", "group", "attributeGroup");
    });
    for (const declared of all) {
      const { node, part } = declared;
      const name = expandedName({ name: node.attribute("name") ?? "", namespace: part.namespace });
      this.#declared.set(`${node.name.endsWith("Type") ? "type" : node.name} ${name}`, declared);
      const head = this.#nameIn(declared, "substitutionGroup");
      if (head) this.#substitutes.set(expandedName(head), [...this.#substitutesOf(head), declared]);
    }
    for (const declared of all) {
      if (declared.node.name === "complexType") this.#typeFrom(declared, "");
      if (declared.node.name !== "element") continue;
      const element = this.#fieldFrom(declared, true);
      this.#elements.set(expandedName(element), element);
    }
    for (const [type] of this.#unfilled) this.#fill(type);
  }

  /** The elements that a document may start with. */
  get elements(): Field[] {
    return [...this.#elements.values()];
  }

  element(name: QName): Field | undefined {
    return this.#elements.get(expandedName(name));
  }

  type(name: QName): Type | undefined {
    if (name.namespace === XSD) return name.name === "anyType" ? ANY_TYPE : builtInType(name.name);
    const declared = this.#declared.get(`type ${expandedName(name)}`);
    if (declared) return this.#typeFrom(declared, "");
    return STANDARD_NAMESPACE.test(name.namespace) ? (builtInType(name.name) ?? ANY_TYPE) : undefined;
  }

  #substitutesOf(head: QName): Declared[] {
    return this.#substitutes.get(expandedName(head)) ?? [];
  }

  #nameIn({ node, part }: Declared, attribute: string): QName | undefined {
    const written = node.attribute(attribute);
    if (written === undefined) return undefined;
    const name = resolveName(written, node);
    const isAdopted = part.node.attribute("targetNamespace") === undefined;
    return isAdopted && name.namespace === "" ? { ...name, namespace: part.namespace } : name;
  }

  #missing(kind: Kind, name: QName, { part }: Declared): Error {
    const known = [...this.#declared.keys()].filter((key) => key.startsWith(`${kind} `));
    const names = known.map((key) => key.slice(kind.length + 1));
    const hint = didYouMean(expandedName(name), names) ?? "Import the schema that declares it.";
    return schemaInvalid(part.location, `It uses the ${kind} ${expandedName(name)}, which is not declared.`, hint);
  }

  #referredTo(kind: Kind, user: Declared): Declared {
    const name = this.#nameIn(user, "ref") ?? { name: "", namespace: "" };
    const declared = this.#declared.get(`${kind} ${expandedName(name)}`);
    if (!declared) throw this.#missing(kind, name, user);
    return declared;
  }

  /** The type that an attribute names, or else the one that is declared inside. */
  #typeIn(user: Declared, attribute: string): Type | undefined {
    const name = this.#nameIn(user, attribute);
    if (!name)
      return inner(user, "complexType", "simpleType").map((own) =>
        this.#typeFrom(own, user.node.attribute("name") ?? ""),
      )[0];
    const type = this.type(name);
    if (!type) throw this.#missing("type", name, user);
    return type;
  }

  #typeFrom(declared: Declared, elementName: string): Type {
    const { node, part } = declared;
    const byNamespace = this.#types.get(node) ?? new Map<string, Type>();
    this.#types.set(node, byNamespace);
    if (byNamespace.has(part.namespace)) return byNamespace.get(part.namespace)!;
    const name = node.attribute("name") ?? "";
    if (node.name === "simpleType") {
      // Ends the reading of a type that is derived from itself.
      byNamespace.set(part.namespace, STRING_TYPE);
      byNamespace.set(part.namespace, this.#simpleTypeFrom(declared));
    } else {
      const type = complexType(
        name,
        part.namespace,
        `${packageOf(part.namespace)}.${classNameOf(name || elementName)}`,
      );
      byNamespace.set(part.namespace, type);
      this.#unfilled.set(type, declared);
    }
    return byNamespace.get(part.namespace)!;
  }

  #simpleTypeFrom(declared: Declared): SimpleType {
    const [derivation] = inner(declared, "restriction", "list");
    const isList = derivation?.node.name === "list";
    const base = derivation && this.#typeIn(derivation, isList ? "itemType" : "base");
    const simple = base?.kind === "simple" ? base : STRING_TYPE;
    return isList ? { ...simple, isList } : simple;
  }

  #fieldFrom(declared: Declared, isGlobal: boolean): Field {
    const { node, part } = declared;
    const name = node.attribute("name") ?? "";
    const form = node.attribute("form") ?? part.node.attribute(`${node.name}FormDefault`);
    const head = this.#nameIn(declared, "substitutionGroup");
    const headDeclared = head && this.#declared.get(`element ${expandedName(head)}`);
    const unstated = node.name === "attribute" ? STRING_TYPE : ANY_TYPE;
    return {
      kind: "field",
      name,
      namespace: isGlobal || form === "qualified" ? part.namespace : "",
      key: keyOf(name),
      type: this.#typeIn(declared, "type") ?? (headDeclared && this.#typeIn(headDeclared, "type")) ?? unstated,
      nillable: isTrue(node, "nillable"),
      fallback: node.attribute("default") ?? node.attribute("fixed"),
    };
  }

  #fill(type: ComplexType): void {
    const declared = this.#unfilled.get(type);
    if (!declared) return;
    this.#unfilled.delete(type);
    const [content] = inner(declared, "simpleContent", "complexContent");
    const [derivation] = content ? inner(content, "extension", "restriction") : [];
    const base = derivation && this.#typeIn(derivation, "base");
    if (base?.kind === "complex") this.#inherit(type, base, derivation!.node.name === "extension");
    else if (content?.node.name === "simpleContent")
      type.text = { kind: "field", name: "", namespace: "", key: "value", type: base ?? STRING_TYPE };
    const body = derivation ?? declared;
    const own = inner(body, ...PARTICLES).flatMap((particle) => this.#childrenFrom(particle, type, true, 0));
    type.children.push(...own);
    // Keys cannot keep the order of text among children, or of one element that stands in two places.
    const isMixed = isTrue(declared.node, "mixed") || (content !== undefined && isTrue(content.node, "mixed"));
    const keys = type.children.map(({ key }) => key);
    const names = elementsOf(type).map(expandedName);
    if (isMixed || new Set(keys).size < keys.length || new Set(names).size < names.length)
      type.children.splice(0, Infinity, groupOf("content", type.children, isMixed));
    for (const attribute of this.#attributesIn(body, 0)) {
      const inherited = type.attributes.findIndex((other) => expandedName(other) === expandedName(attribute));
      const isTaken = keys.includes(attribute.key) || type.text?.key === attribute.key;
      if (inherited >= 0) type.attributes.splice(inherited, 1);
      type.attributes.push(isTaken ? { ...attribute, key: `${attribute.key}Attribute` } : attribute);
    }
  }

  #inherit(type: ComplexType, base: ComplexType, isExtension: boolean): void {
    this.#fill(base);
    type.attributes.push(...base.attributes);
    type.text = base.text;
    type.isUnordered = base.isUnordered;
    if (isExtension) type.children.push(...base.children);
    let ancestor: ComplexType | undefined = base;
    while (ancestor && ancestor !== type) ancestor = ancestor.base;
    if (ancestor) return;
    type.base = base;
    base.derived.push(type);
  }

  #checkDepth({ part }: Declared, depth: number): void {
    if (depth > MAX_GROUP_DEPTH) throw schemaInvalid(part.location, "A group holds itself.");
  }

  #attributesIn(holder: Declared, depth: number): Field[] {
    this.#checkDepth(holder, depth);
    return inner(holder, "attribute", "attributeGroup").flatMap((declared): Field[] => {
      const reference = this.#nameIn(declared, "ref");
      const isStandard = reference !== undefined && STANDARD_NAMESPACE.test(reference.namespace);
      if (declared.node.name === "attributeGroup")
        return isStandard ? [] : this.#attributesIn(this.#referredTo("attributeGroup", declared), depth + 1);
      if (isStandard) return [{ kind: "field", ...reference, key: keyOf(reference.name), type: STRING_TYPE }];
      return [this.#fieldFrom(reference ? this.#referredTo("attribute", declared) : declared, reference !== undefined)];
    });
  }

  #childrenFrom(particle: Declared, owner: ComplexType, inRequired: boolean, depth: number): Child[] {
    this.#checkDepth(particle, depth);
    const { node } = particle;
    const most = node.attribute("maxOccurs") ?? "1";
    const many = most !== "1";
    const required = inRequired && node.attribute("minOccurs") !== "0";
    if (most === "0") return [];
    if (node.name === "any") return [{ kind: "group", key: "any", members: [], many, takesAny: true }];
    if (node.name === "element") return [this.#childElement(particle, many, required)];
    const isChoice = node.name === "choice";
    if (isChoice || node.name === "all") owner.isUnordered = true;
    const parts = inner(node.name === "group" ? this.#referredTo("group", particle) : particle, ...PARTICLES);
    const children = parts.flatMap((part) => this.#childrenFrom(part, owner, required && !isChoice, depth + 1));
    if (!many || children.length <= 1) return many ? children.map((child) => ({ ...child, many })) : children;
    const [first, ...rest] = children.slice(0, NAMES_IN_KEY).map(({ key }) => key);
    return [groupOf([first, ...rest.map(classNameOf)].join(isChoice ? "Or" : "And"), children)];
  }

  #childElement(particle: Declared, many: boolean, required: boolean): Child {
    const reference = this.#nameIn(particle, "ref");
    if (!reference) return { ...this.#fieldFrom(particle, false), many, required };
    // .NET's data sets hold their own schema as an element.
    if (!this.#declared.has(`element ${expandedName(reference)}`) && STANDARD_NAMESPACE.test(reference.namespace))
      return { kind: "field", ...reference, key: keyOf(reference.name), type: ANY_TYPE, many, required };
    const head = this.#fieldFrom(this.#referredTo("element", particle), true);
    const members = new Map([[expandedName(head), head]]);
    for (const member of members.values())
      for (const substitute of this.#substitutesOf(member).map((declared) => this.#fieldFrom(declared, true)))
        members.set(expandedName(substitute), substitute);
    if (members.size === 1) return { ...head, many, required };
    return { kind: "group", key: head.key, members: [...members.values()], many };
  }
}
