// A request, whether it came as XML, as JSON or in an address.
import { entriesInOrder } from "caravanserai/json";
import { isRow, toText } from "caravanserai/values";
import type { XmlNode } from "caravanserai/xml";
import { XSI, type Scalar } from "../model.ts";
import { incompatible } from "./faults.ts";

export interface Input {
  readonly name: string;
  readonly text: Scalar;
  readonly children: readonly Input[];
  /** An object of JSON is no NULL, even where it is empty. */
  readonly isObject?: boolean;
}

export function inputOfXml(element: XmlNode): Input {
  const children = element.elements.map(inputOfXml);
  const isNil = /^(?:true|1)$/.test(element.attribute("nil", XSI) ?? "");
  return { name: element.name, text: isNil || children.length > 0 ? null : element.text, children };
}

/** A list gives an input for each of its items. */
export function inputsOfJson(name: string, value: unknown): Input[] {
  if (Array.isArray(value)) return value.flatMap((item) => inputsOfJson(name, item));
  if (!isRow(value)) return [{ name, text: value === null ? null : toText(value), children: [] }];
  const members = entriesInOrder(value) as [string, unknown][];
  return [{ name, text: null, isObject: true, children: members.flatMap(([key, inner]) => inputsOfJson(key, inner)) }];
}

/** By their names in lower case. */
export function valuesOf({ children }: Input): Map<string, Scalar[]> {
  const values = new Map<string, Scalar[]>();
  for (const { name, text, children: inner, isObject } of children) {
    if (inner.length > 0 || isObject) throw incompatible(`The parameter ${name} must be a plain value.`);
    const key = name.toLowerCase();
    if (!values.has(key)) values.set(key, []);
    values.get(key)!.push(text);
  }
  return values;
}
