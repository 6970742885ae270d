// A result, and its two forms.
import { numberAsWritten, stringifyJson } from "caravanserai/json";
import { escapeAttribute, escapeText } from "caravanserai/xml";
import { XSI, type Named, type Scalar } from "../model.ts";
import { booleanOf } from "../read/sql-types.ts";

export interface Leaf extends Named {
  readonly kind: "element" | "attribute";
  readonly text: Scalar;
  readonly xsdType: string;
}

export interface Branch extends Named {
  /** A row is an item of a list in JSON, also where it is the only one. */
  readonly kind: "group" | "row";
  readonly children: Output[];
}

export type Output = Leaf | Branch;

const NUMERIC = /^(?:int|integer|long|short|byte|decimal|double|float|unsigned\w+|\w+Integer)$/;
const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?$/i;

export function toXml(output: Output, inherited = ""): string {
  const { name, namespace } = output;
  let start = namespace === inherited ? name : `${name} xmlns="${escapeAttribute(namespace)}"`;
  if (!("children" in output))
    return output.text === null
      ? `<${start} xmlns:xsi="${XSI}" xsi:nil="true"/>`
      : `<${start}>${escapeText(output.text)}</${name}>`;
  let content = "";
  for (const child of output.children) {
    if (child.kind !== "attribute") content += toXml(child, namespace);
    else if (child.text !== null) start += ` ${child.name}="${escapeAttribute(child.text)}"`;
  }
  return content === "" ? `<${start}/>` : `<${start}>${content}</${name}>`;
}

function scalarOf({ text, xsdType }: Leaf): unknown {
  if (text === null || xsdType === "string") return text;
  if (xsdType === "boolean") return booleanOf(text) ?? text;
  return NUMERIC.test(xsdType) && JSON_NUMBER.test(text) ? numberAsWritten(text) : text;
}

/** The names are XML's, so none is a number that would lose its place. */
function objectOf(children: readonly Output[]): unknown {
  const members: Record<string, unknown> = {};
  for (const child of children) {
    const key = child.kind === "attribute" ? `@${child.name}` : child.name;
    const value = "children" in child ? objectOf(child.children) : scalarOf(child);
    const earlier = Object.hasOwn(members, key) ? members[key] : undefined;
    if (Array.isArray(earlier)) earlier.push(value);
    else if (earlier !== undefined) members[key] = [earlier, value];
    else members[key] = child.kind === "row" ? [value] : value;
  }
  return members;
}

export function toJson(output: Output): string {
  return stringifyJson(objectOf([output]));
}
