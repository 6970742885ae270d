// The body of a REST request or reply, as the value that an operation declares, and back.
import { contentTypeOf, isData, readForm, FORM } from "caravanserai/camel-http";
import { essence, isJson } from "caravanserai/camel-jetty";
import { documentOf } from "caravanserai/camel-xpath";
import { HttpRefusal } from "caravanserai/http-server";
import { entriesInOrder, orderedObject, stringifyJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { declareClass, isNothing, isPlainObject, isRow, unsuitable } from "caravanserai/values";
import {
  complexType,
  declarationInvalid,
  hasLayout,
  keyOf,
  knownRootOf,
  readRoot,
  writeElement,
  type Field,
  type Layouts,
} from "caravanserai/xml-binding";
import type { Abilities } from "../classes.ts";

/** `"string"`, `"bytes"`, `"json"`, a class, or a list of one class. A class with `static xml` can be XML too. */
export type EntityType = string | object;

export interface Entity {
  readonly kind: "string" | "bytes" | "json";
  readonly className?: string;
  readonly isList?: boolean;
  /** Its element in XML, or that of each item. */
  readonly root?: Field;
}

const XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>';

export function isXml(type: string): boolean {
  return /[/+]xml$/.test(essence(type));
}

export function entityOf(written: EntityType, layouts: Layouts, subject: string): Entity {
  if (written === "string" || written === "bytes" || written === "json") return { kind: written };
  if (Array.isArray(written))
    return { ...entityOf(written[0] as EntityType, layouts, subject), kind: "json", isList: true };
  if (typeof written === "string" || isNothing(written))
    throw declarationInvalid(subject, `has the unknown type "${written}"`, 'Use "string", "bytes", "json" or a class.');
  const className = typeof written === "function" ? written.name : undefined;
  if (!hasLayout(written)) return { kind: "json", className };
  const type = layouts.type(written);
  const root = layouts.root(written) ?? {
    kind: "field",
    name: type.name,
    namespace: type.namespace,
    key: type.name,
    type,
  };
  return { kind: "json", className: type.className, root };
}

/** CXF writes a list of orders as `<orders>` around them. */
function listElement(item: Field): Field {
  const name = `${keyOf(item.name)}s`;
  const type = complexType("", item.namespace, name);
  type.children.push({ ...item, key: "items", many: true });
  return { kind: "field", name, namespace: item.namespace, key: name, type };
}

function readXml(x: Exchange, { root, isList }: Entity): unknown {
  if (!root) throw new HttpRefusal(415, "The content type must be application/json.");
  const [element] = documentOf(x).elements;
  const read = (node: typeof element): unknown => readRoot(node!, [root], { strict: false });
  return isList ? element!.elements.map(read) : read(element);
}

function readJson(x: Exchange, { root, className, isList }: Entity, { wrapsJson }: Abilities): unknown {
  const parsed = x.json();
  const isWrapped = wrapsJson && root && isPlainObject(parsed) && Object.keys(parsed).join() === root.name;
  const value = isWrapped ? parsed[root.name] : parsed;
  if (className === undefined || value === null) return value;
  const items: unknown[] = Array.isArray(value) ? value : [value];
  if (Array.isArray(value) !== Boolean(isList) || !items.every(isPlainObject))
    throw new HttpRefusal(400, `The body must be ${isList ? "a list of JSON objects" : "a JSON object"}.`);
  for (const item of items) declareClass(item, className);
  return value;
}

export function readEntity(x: Exchange, entity: Entity, abilities: Abilities): unknown {
  if (entity.kind === "string") return x.text();
  if (entity.kind === "bytes") return x.bytes();
  if (isNothing(x.body) || x.body === "") return null;
  const type = contentTypeOf(x.headers) ?? "application/json";
  if (isXml(type)) return readXml(x, entity);
  if (isJson(type)) return readJson(x, entity, abilities);
  if (FORM.test(type) && entity.className === undefined) return Object.fromEntries(readForm(x.bytes(), type));
  throw new HttpRefusal(415, `The content type must be application/json${entity.root ? " or application/xml" : ""}.`);
}

function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isRow(value) || "toJSON" in value) return value;
  const filled = entriesInOrder(value).filter(([, item]) => !isNothing(item));
  return orderedObject(filled.map(([key, item]) => [String(key), withoutNulls(item)]));
}

/** The element that a value, or each item of a list, is in XML. */
export function rootOf(value: unknown, declared: Entity | undefined): Field | undefined {
  return knownRootOf(Array.isArray(value) ? value[0] : value) ?? declared?.root;
}

/** Objects and lists become XML or JSON. Any other body is content already. */
export function writeEntity(value: unknown, type: string, declared: Entity | undefined, abilities: Abilities): unknown {
  if (!isData(value) || FORM.test(type)) return value;
  const root = rootOf(value, declared);
  if (!isXml(type)) {
    const data = abilities.omitsNulls ? withoutNulls(value) : value;
    return stringifyJson(abilities.wrapsJson && root ? { [root.name]: data } : data);
  }
  if (!root)
    throw unsuitable(
      "The body is to be XML, and nothing gives its layout.",
      'Give the operation "returns" with a class that has "static xml".',
    );
  return (
    XML_DECLARATION +
    (Array.isArray(value) ? writeElement(listElement(root), { items: value }) : writeElement(root, value))
  );
}
