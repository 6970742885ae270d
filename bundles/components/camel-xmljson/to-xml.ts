// JSON as XML, as json-lib 2.4 writes it: keys in alphabetical order, "@" for attributes and "#text" for text.
import { stringifyJson } from "caravanserai/json";
import { isNumeric, isPlainObject, toText, unsuitable } from "caravanserai/values";
import { escapeAttribute, escapeText } from "caravanserai/xml";
import type { Hints } from "./hints.ts";

export interface WriteSettings {
  readonly hints: Hints;
  readonly rootName: string | undefined;
  readonly arrayName: string;
  readonly elementName: string;
  readonly expandable: ReadonlySet<string>;
  readonly encoding: string;
}

type Prefixes = Readonly<Record<string, string>>;

const NAME = /^(?:[\p{L}_][\p{L}\p{M}\p{N}_.·-]*:)?[\p{L}_][\p{L}\p{M}\p{N}_.·-]*$/u;
const ONE_CDATA = /^<!\[CDATA\[(?:(?!\]\]>)[^])*\]\]>$/;

export function checkedName(name: string): string {
  if (NAME.test(name)) return name;
  throw unsuitable(`"${name}" cannot be the name of an XML element or attribute.`, "Rename the key first.");
}

/** Java prints 12.50 as 12.5, and 3.00 as 3.0. */
function scalarText(value: unknown): string {
  if (typeof value === "string") return value;
  return isNumeric(value) ? toText(value).replace(/(\.\d+?)0+$/, "$1") : stringifyJson(value);
}

function contentText(value: unknown): string {
  const text = Array.isArray(value) ? value.map(scalarText).join("") : scalarText(value);
  const escaped = escapeText(text);
  return ONE_CDATA.test(text) ? text : escaped;
}

function hintFor(value: unknown, hints: Hints): string {
  if (Array.isArray(value)) return ` ${hints.class}="array"`;
  if (isNumeric(value)) return ` ${hints.type}="number"`;
  return typeof value === "object" ? ` ${hints.class}="object"` : ` ${hints.type}="${typeof value}"`;
}

function tagged(name: string, attributes: string, content: string): string {
  return content === "" ? `<${name}${attributes}/>` : `<${name}${attributes}>${content}</${name}>`;
}

export function jsonAsXml(json: unknown, settings: WriteSettings): string {
  const { hints, rootName, arrayName, elementName, expandable, encoding } = settings;

  function child(name: string, value: unknown, scope: Prefixes): string {
    return element(name, hints.isOn ? hintFor(value, hints) : "", value, scope);
  }

  function element(name: string, hint: string, value: unknown, scope: Prefixes): string {
    if (value === null) return tagged(name, `${hint} ${hints.null}="true"`, "");
    if (Array.isArray(value)) return tagged(name, hint, value.map((item) => child(elementName, item, scope)).join(""));
    return isPlainObject(value) ? object(name, hint, value, scope) : tagged(name, hint, contentText(value));
  }

  function object(name: string, hint: string, fields: Record<string, unknown>, outer: Prefixes): string {
    let attributes = hint;
    let declarations = "";
    let content = "";
    let scope = outer;
    for (const key of Object.keys(fields).toSorted()) {
      const value = fields[key];
      if (key.startsWith("@")) {
        const text = scalarText(value);
        const attribute = ` ${checkedName(key.slice(1))}="${escapeAttribute(text)}"`;
        if (key === "@xmlns" || key.startsWith("@xmlns:")) {
          if (scope[key] !== text && text !== "") declarations += attribute;
          scope = { ...scope, [key]: text };
        } else {
          // The message's own attribute takes the place of a hint of the same name.
          if (hint.startsWith(` ${key.slice(1)}=`)) attributes = attributes.slice(hint.length);
          attributes += attribute;
        }
      } else if (key === "#text") content += contentText(value);
      else if (Array.isArray(value) && expandable.has(key))
        for (const item of value) content += child(key, item, scope);
      else content += child(checkedName(key), value, scope);
    }
    return tagged(name, attributes + declarations, content);
  }

  if (json !== null && !Array.isArray(json) && !isPlainObject(json))
    throw unsuitable("The JSON is a single value, and xmljson needs an object or a list.", "Put it into one first.");
  const root = element(rootName ?? (Array.isArray(json) ? arrayName : "o"), "", json, {});
  return `<?xml version="1.0" encoding="${encoding}"?>\r\n${root}\r\n`;
}
