// What a mapping gives, as JSON, XML or CSV.
import { memoize, readOptions } from "caravanserai/internal";
import { csvOptions, lineWriter } from "caravanserai/camel-csv";
import { stringifyJson } from "caravanserai/json";
import { fieldText, toText } from "caravanserai/values";
import { appendAll, XmlNode } from "caravanserai/xml";
import { isObject } from "../message/json-xml.ts";
import { xmlNameOf } from "../message/names.ts";
import { ATTRIBUTE, HYPHEN, OWN_TEXT, SEPARATOR, type Schema } from "./schema.ts";

interface Name {
  readonly prefix: string;
  readonly local: string;
}

function hasFields(value: unknown): value is Record<string, unknown> {
  return isObject(value) && !(value instanceof Date);
}

function textOf(value: unknown): string {
  return value instanceof Date ? fieldText(value) : toText(value);
}

/** A sum with a missing field is NaN, which WSO2 writes as null. */
function replaceNaN(parent: object): void {
  const fields = parent as Record<string, unknown>;
  for (const name of Object.keys(fields)) {
    const value = fields[name];
    if (typeof value === "number" && !Number.isFinite(value)) fields[name] = null;
    else if (typeof value === "object" && value !== null) replaceNaN(value);
  }
}

export function jsonOfResult(result: object): string {
  replaceNaN(result);
  return stringifyJson(result).replaceAll(HYPHEN, "-");
}

export function xmlWriter({ title, namespaces }: Schema): (result: unknown) => XmlNode {
  const nameOf = memoize((field): Name => {
    const name = field.split(SEPARATOR)[0]!.replaceAll(HYPHEN, "-");
    const [, prefix = "", local = ""] = /^([^_:]+)[_:](.+)$/.exec(name) ?? [];
    return prefix !== "" && namespaces.has(prefix)
      ? { prefix, local: xmlNameOf(local) }
      : { prefix: "", local: xmlNameOf(name) };
  });

  function addAttribute(element: XmlNode, field: string, value: unknown): void {
    const { prefix, local } = nameOf(field.slice(ATTRIBUTE.length));
    if (prefix === "") element.setAttribute(local, textOf(value));
    else element.setAttribute(`${prefix}:${local}`, textOf(value), namespaces.get(prefix));
  }

  function elementOf(name: string, value: unknown): XmlNode {
    const { prefix, local } = nameOf(name);
    const element = new XmlNode("element", local, "", namespaces.get(prefix) ?? "", prefix);
    if (!hasFields(value)) return element.append(textOf(value));
    const children: XmlNode[] = [];
    for (const [field, inner] of Object.entries(value)) {
      if (inner === null || inner === undefined) continue;
      if (field.startsWith(ATTRIBUTE)) addAttribute(element, field, inner);
      else if (field === OWN_TEXT) children.push(new XmlNode("text", "", textOf(inner)));
      else if (!Array.isArray(inner)) children.push(elementOf(field, inner));
      else for (const item of inner.flat(Infinity)) children.push(elementOf(field, item));
    }
    return appendAll(element, children);
  }

  return (result) => {
    if (Array.isArray(result) && result.length > 1)
      throw new Error(`The mapping gives a list of ${result.length}, and XML has only one <${title}>.`);
    const root = elementOf(title, Array.isArray(result) ? result[0] : result);
    root.declarations = Object.fromEntries(namespaces);
    return root;
  };
}

/** The values in the order in which the mapping has set them. Each further item of a list starts a line. */
export function csvWriter(): (result: unknown) => string {
  const options = readOptions(csvOptions, [], { subject: "CSV" });
  const lineOf = lineWriter({ ...options, recordSeparator: "" });
  return (result) => {
    const lines: unknown[][] = [[]];
    const add = (value: unknown): void => {
      // Generated mappings leave holes in their lists, which `flat` drops.
      if (Array.isArray(value))
        for (const [index, item] of value.flat(0).entries()) {
          if (index > 0) lines.push([]);
          add(item);
        }
      else if (hasFields(value)) Object.values(value).forEach(add);
      else lines.at(-1)!.push(value);
    };
    add(result);
    return lines.map(lineOf).join("\n");
  };
}
