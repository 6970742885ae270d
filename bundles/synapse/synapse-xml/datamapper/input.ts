// XML and CSV as the objects that a mapping reads.
import { Scanner } from "caravanserai/camel-csv";
import { parseNumber } from "caravanserai/json";
import { validationError } from "caravanserai/values";
import type { XmlNode } from "caravanserai/xml";
import { ownText } from "../message/json-xml.ts";
import { ATTRIBUTE, fieldName, OWN_TEXT, SEPARATOR, type Schema, type Shape } from "./schema.ts";

const XSI = "http://www.w3.org/2001/XMLSchema-instance";
const NUMBER = /^([+-]?)0*(?=\.?\d)(\d*)(\.\d*)?([eE][+-]?\d+)?$/;
const COMMAS = { delimiter: ",", quote: '"', escape: undefined, comment: undefined };

/** With all its digits. Undefined if the text is no number. */
export function numberIn(text: string): unknown {
  const [, sign, whole, fraction = "", exponent = ""] = NUMBER.exec(text.trim()) ?? [];
  if (sign === undefined) return undefined;
  return parseNumber(`${sign === "-" ? sign : ""}${whole || "0"}${fraction === "." ? "" : fraction}${exponent}`);
}

function typed(text: string, { type }: Shape, subject: () => string): unknown {
  if (type === "boolean") return /^\s*(?:true|1)\s*$/i.test(text);
  if (type !== "number" && type !== "integer") return text;
  const number = numberIn(text);
  if (number === undefined) throw validationError(`${subject()} holds "${text.slice(0, 80)}", and no number.`);
  return number;
}

class XmlReader {
  readonly #prefixes = new Map<string, string[]>();

  constructor({ namespaces }: Schema) {
    for (const [prefix, uri] of namespaces) this.#prefixes.set(uri, [...(this.#prefixes.get(uri) ?? []), prefix]);
  }

  /** The schema's prefixes count, whichever the message has. A namespace that it does not list is left out. */
  namesOf(namespace: string, name: string): string[] {
    const prefixes = this.#prefixes.get(namespace) ?? [""];
    return prefixes.map((prefix) => (prefix === "" ? name : `${prefix}_${name}`));
  }

  /** The names that an element may have in the mapping: with its `xsi:type` first. */
  #candidates(element: XmlNode): string[] {
    const plain = this.namesOf(element.namespace, element.name);
    const type = element.attribute("type", XSI);
    if (type === undefined) return plain;
    const [name = "", prefix = ""] = type.split(":").reverse();
    const types = this.namesOf(element.namespaces[prefix] ?? "", name);
    const marks = this.namesOf(XSI, "type").flatMap((mark) => types.map((each) => `${SEPARATOR}${mark}_${each}`));
    return [...plain.flatMap((each) => marks.map((mark) => each + mark)), ...plain];
  }

  #fieldAmong(names: readonly string[], { fields }: Shape): string | undefined {
    for (const name of names) {
      if (fields.has(name)) return name;
      if (name.includes("-") && fields.has(fieldName(name))) return fieldName(name);
    }
    return undefined;
  }

  objectOf(element: XmlNode, shape: Shape): Record<string, unknown> {
    const object: Record<string, unknown> = {};
    const text = shape.fields.get(OWN_TEXT);
    if (text) object[OWN_TEXT] = typed(ownText(element), text, () => `<${element.qualifiedName}>`);
    for (const { namespace, name, value } of element.attributes) {
      const names = (namespace === "" ? [name] : this.namesOf(namespace, name)).map((each) => ATTRIBUTE + each);
      const field = this.#fieldAmong(names, shape);
      if (field === undefined) object[fieldName(names[0]!)] = value;
      else object[field] = typed(value, shape.fields.get(field)!, () => `"${name}" of <${element.qualifiedName}>`);
    }
    for (const child of element.elements) this.#add(object, child, shape);
    return object;
  }

  #add(object: Record<string, unknown>, element: XmlNode, parent: Shape): void {
    const field = this.#fieldAmong(this.#candidates(element), parent);
    if (field === undefined) return;
    const shape = parent.fields.get(field)!;
    const value = this.#valueOf(element, shape);
    if (shape.isList && !Object.hasOwn(object, field)) object[field] = [];
    if (value === undefined) return;
    if (shape.isList) (object[field] as unknown[]).push(value);
    else if (!Object.hasOwn(object, field)) object[field] = value;
    // Salesforce repeats a record's Id.
    else if (object[field] !== value)
      throw validationError(`<${element.qualifiedName}> is there twice, and the mapping's input takes only one.`);
  }

  #valueOf(element: XmlNode, shape: Shape): unknown {
    const isNil = element.attribute("nil", XSI) === "true";
    if (shape.type === "object") return isNil ? {} : this.objectOf(element, shape);
    return isNil ? undefined : typed(element.bareText ?? ownText(element), shape, () => `<${element.qualifiedName}>`);
  }
}

/** An element that the schema does not have is left out. */
export function xmlReader(schema: Schema): (root: XmlNode) => unknown {
  const reader = new XmlReader(schema);
  const { shape, title } = schema;
  const expected = title.replace(":", "_");
  return (root) => {
    if (reader.namesOf(root.namespace, root.name).includes(expected)) return reader.objectOf(root, shape);
    const namespace = root.namespace === "" ? "no namespace" : root.namespace;
    throw validationError(`The mapping takes <${title}>, and the message holds <${root.name}> in ${namespace}.`);
  };
}

/** Every line is a row, whose fields are in the order of the schema. */
export function csvReader({ shape }: Schema): (text: string) => unknown {
  const columns = [...shape.fields];
  return (text) =>
    new Scanner(COMMAS)
      .push(text, true)
      .filter((record) => record.text.trim() !== "")
      .map(({ fields, line, fault }) => {
        if (fault !== undefined) throw validationError(`In line ${line} of the CSV, ${fault}.`);
        if (fields.length > columns.length)
          throw validationError(`Line ${line} has ${fields.length} fields, and the mapping takes ${columns.length}.`);
        if (fields.length === 1 && columns.length > 1 && /[;\t|]/.test(fields[0]!))
          throw validationError(`Line ${line} has no commas between its fields, and a mapping reads no other CSV.`);
        const row: Record<string, unknown> = {};
        for (const [index, field] of fields.entries()) {
          const [name, column] = columns[index]!;
          row[name] = typed(field, column, () => `In line ${line}, ${name}`);
        }
        return row;
      });
}
