// Writes the XML Schema of declared layouts, for the WSDL of a service that has none of its own.
import { escapeAttribute } from "caravanserai/xml";
import { XSD, type ComplexType, type Field, type QName, type Type } from "./model.ts";

class Description {
  /** The declarations of each namespace, by what they declare. */
  readonly #schemas = new Map<string, Map<string, string>>();
  readonly #prefixes = new Map([[XSD, "xs"]]);

  #refer({ name, namespace }: QName): string {
    if (namespace === "") return name;
    if (!this.#prefixes.has(namespace)) this.#prefixes.set(namespace, `ns${this.#prefixes.size}`);
    return `${this.#prefixes.get(namespace)}:${name}`;
  }

  #declare(kind: string, { name, namespace }: QName, write: () => string): string {
    const schema = this.#schemas.get(namespace) ?? new Map<string, string>();
    this.#schemas.set(namespace, schema);
    if (!schema.has(`${kind} ${name}`)) {
      // Taken first, since a type may hold itself.
      schema.set(`${kind} ${name}`, "");
      schema.set(`${kind} ${name}`, write());
    }
    return this.#refer({ name, namespace });
  }

  #type(type: Type): string {
    if (type.kind !== "complex") return `xs:${type.kind === "any" ? "anyType" : type.base}`;
    return this.#declare("type", type, () => {
      for (const derived of type.derived) this.#type(derived);
      return `<xs:complexType name="${type.name}">${this.#content(type)}</xs:complexType>`;
    });
  }

  #content({ attributes, children, text, base, namespace }: ComplexType): string {
    const ownAttributes = attributes.filter((field) => !base?.attributes.includes(field));
    const ownChildren = children.filter((field) => !base?.children.includes(field)) as Field[];
    const declared = ownAttributes.map((field) => this.#attribute(field, namespace)).join("");
    if (text) {
      const extended = this.#type(base ?? text.type);
      return `<xs:simpleContent><xs:extension base="${extended}">${declared}</xs:extension></xs:simpleContent>`;
    }
    const content = `<xs:sequence>${ownChildren.map((field) => this.#child(field, namespace)).join("")}</xs:sequence>${declared}`;
    if (!base) return content;
    return `<xs:complexContent><xs:extension base="${this.#type(base)}">${content}</xs:extension></xs:complexContent>`;
  }

  #named(tag: "element" | "attribute", field: Field, more = ""): string {
    const nillable = field.nillable ? ' nillable="true"' : "";
    return `<xs:${tag} name="${field.name}" type="${this.#type(field.type)}"${nillable}${more}/>`;
  }

  /** What is in another namespace than its holder is declared there, and referred to. */
  #local(tag: "element" | "attribute", field: Field, holder: string, more: string): string {
    if (field.namespace === "") return this.#named(tag, field, more);
    if (field.namespace === holder) return this.#named(tag, field, `${more} form="qualified"`);
    return `<xs:${tag} ref="${this.#declare(tag, field, () => this.#named(tag, field))}"${more}/>`;
  }

  #attribute(field: Field, holder: string): string {
    return this.#local("attribute", field, holder, field.required ? ' use="required"' : "");
  }

  #child(field: Field, holder: string): string {
    const occurs = `${field.required ? "" : ' minOccurs="0"'}${field.many ? ' maxOccurs="unbounded"' : ""}`;
    const element = this.#local("element", field, holder, occurs);
    if (field.wrapper === undefined) return element;
    const form = field.namespace === "" ? "" : ' form="qualified"';
    return `<xs:element name="${field.wrapper}" minOccurs="0"${form}><xs:complexType><xs:sequence>${element}</xs:sequence></xs:complexType></xs:element>`;
  }

  add(element: Field): void {
    this.#declare("element", element, () => this.#named("element", element));
  }

  schemas(): string[] {
    const attribute = (name: string, value: string): string => (value ? ` ${name}="${escapeAttribute(value)}"` : "");
    const prefixes = [...this.#prefixes].map(([namespace, prefix]) => attribute(`xmlns:${prefix}`, namespace)).join("");
    return [...this.#schemas].map(([namespace, declarations]) => {
      const others = [...this.#schemas.keys()].filter((other) => other !== namespace);
      const imports = others.map((other) => `<xs:import${attribute("namespace", other)}/>`);
      const content = [...imports, ...declarations.values()].join("\n");
      return `<xs:schema${prefixes}${attribute("targetNamespace", namespace)}>\n${content}\n</xs:schema>`;
    });
  }
}

/** One schema for each namespace, which together declare these elements. */
export function describeElements(elements: readonly Field[]): string[] {
  const description = new Description();
  for (const element of elements) description.add(element);
  return description.schemas();
}
