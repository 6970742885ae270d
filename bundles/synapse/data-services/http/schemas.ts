// The XML Schemas of a service's requests and results, one for each namespace.
import { escapeAttribute } from "caravanserai/xml";
import type { Call, Content, Mapping, Named, Query, Request, Service } from "../model.ts";

export const ANY = '<xs:any processContents="lax" minOccurs="0" maxOccurs="unbounded"/>';
const MANY = ' minOccurs="0" maxOccurs="unbounded"';
const OPTIONAL = ' minOccurs="0"';

/** The rest of an element's declaration, behind its name and its counts. */
export function holding(particles: string, attributes = ""): string {
  return `><xs:complexType><xs:sequence>${particles}</xs:sequence>${attributes}</xs:complexType></xs:element>`;
}

export function ofType(xsdType: string): string {
  return ` type="xs:${escapeAttribute(xsdType)}" nillable="true"/>`;
}

export class Schemas {
  readonly #service: Service;
  /** The declarations of global elements, by namespace and name. */
  readonly #elements = new Map<string, Map<string, string>>();
  /** The queries that are being described, one inside the other. */
  readonly #open = new Set<Query>();

  constructor(service: Service) {
    this.#service = service;
  }

  #referenceTo({ name, namespace }: Named): string {
    if (!this.#elements.has(namespace)) this.#elements.set(namespace, new Map());
    return `ns${[...this.#elements.keys()].indexOf(namespace)}:${name}`;
  }

  /** Gives its qualified name. Where two results differ under one name, that element may hold anything. */
  declare(element: Named, declaration: string): string {
    const reference = this.#referenceTo(element);
    const declared = this.#elements.get(element.namespace)!;
    declared.set(
      element.name,
      (declared.get(element.name) ?? declaration) === declaration ? declaration : holding(ANY),
    );
    return reference;
  }

  #particle(element: Named, parent: string, counts: string, declaration: string): string {
    if (element.namespace === parent) return `<xs:element name="${element.name}"${counts}${declaration}`;
    return `<xs:element ref="${this.declare(element, declaration)}"${counts}/>`;
  }

  #nested({ queryId }: Call, parent: string): string {
    const query = this.#service.queries.get(queryId)!;
    const { mapping } = query;
    if (!mapping) return "";
    if (mapping.wrapper !== undefined) return `<xs:element ref="${this.result(query)}"/>`;
    return this.#open.has(query) ? ANY : this.#rows(query, mapping, parent);
  }

  #particles(content: readonly Content[], parent: string): string {
    const particleOf = (each: Content): string => {
      if (each.kind === "call") return this.#nested(each, parent);
      if (each.kind === "group") return this.#particle(each, parent, "", this.#holding(each.content, each.namespace));
      if (each.kind === "attribute") return "";
      return this.#particle(each, parent, each.isOptional ? OPTIONAL : "", ofType(each.xsdType));
    };
    return content.map(particleOf).join("");
  }

  #attributes(content: readonly Content[]): string {
    const attributes = content.flatMap((each) => (each.kind === "attribute" ? [each] : []));
    return attributes
      .map((each) => `<xs:attribute name="${each.name}" type="xs:${escapeAttribute(each.xsdType)}"/>`)
      .join("");
  }

  #holding(content: readonly Content[], namespace: string): string {
    return holding(this.#particles(content, namespace), this.#attributes(content));
  }

  #rows(query: Query, { rowName, namespace, content }: Mapping, parent: string): string {
    this.#open.add(query);
    const rows =
      rowName === undefined
        ? `<xs:sequence${OPTIONAL}>${this.#particles(content, parent)}</xs:sequence>`
        : this.#particle({ name: rowName, namespace }, parent, MANY, this.#holding(content, namespace));
    this.#open.delete(query);
    return rows;
  }

  /** Declares the wrapper of a query's result. */
  result(query: Query): string {
    const mapping = query.mapping!;
    const wrapper = { name: mapping.wrapper!, namespace: mapping.namespace };
    if (this.#open.has(query)) return this.#referenceTo(wrapper);
    const attributes = mapping.rowName === undefined ? this.#attributes(mapping.content) : "";
    return this.declare(wrapper, holding(this.#rows(query, mapping, mapping.namespace), attributes));
  }

  /** Declares the element of a request. */
  input({ name, call, query, batchOf }: Request): string {
    const namespace = query.inputNamespace;
    if (batchOf !== undefined) {
      const item = this.#referenceTo({ name: batchOf, namespace });
      return this.declare({ name, namespace }, holding(`<xs:element ref="${item}" maxOccurs="unbounded"/>`));
    }
    const particles = new Map<string, string>();
    for (const { name: parameter, type, isList, isOptional, defaultValue } of query.parameters) {
      const spelling = call.arguments.find((each) => each.name === parameter)?.spelling;
      const counts = isOptional || defaultValue ? OPTIONAL : "";
      if (spelling !== undefined)
        particles.set(spelling, `<xs:element name="${spelling}"${isList ? MANY : counts}${ofType(type.xsdType)}`);
    }
    return this.declare({ name, namespace }, holding([...particles.values()].join("")));
  }

  /** The declarations of the prefixes that the qualified names have. */
  get prefixes(): string {
    return [...this.#elements.keys()].map((uri, index) => ` xmlns:ns${index}="${escapeAttribute(uri)}"`).join("");
  }

  toString(): string {
    const schemas = Array.from(this.#elements, ([namespace, declared]) => {
      const others = [...this.#elements.keys()].filter((other) => other !== namespace);
      const imports = others.map((other) => `<xs:import namespace="${escapeAttribute(other)}"/>`).join("");
      const elements = Array.from(declared, ([name, rest]) => `<xs:element name="${name}"${rest}`).join("");
      return `<xs:schema targetNamespace="${escapeAttribute(namespace)}" elementFormDefault="qualified">${imports}${elements}</xs:schema>`;
    });
    return schemas.join("");
  }
}
