// Version 4 of the file connector reports in XML, and later ones in JSON, which a `responseVariable` tells.
import { choice } from "caravanserai";
import type { Exchange } from "caravanserai/routes";
import { appendAll, XmlNode } from "caravanserai/xml";
import { optionalText } from "../../read/values.ts";
import type { Result } from "../connector.ts";
import type { Given } from "../parameters.ts";
import { jsonResult, setXmlResult } from "../results.ts";

export type Fields = Readonly<Record<string, unknown>>;

export const RESULT_PLACE = {
  includeResultTo: choice(["Message Body", "Message Property"], { doc: "" }),
  resultPropertyName: optionalText,
};

/** The property that version 4 is to put the result in, if any. */
export function resultPropertyOf(given: Given): string | undefined {
  return /property/i.test(String(given.includeResultTo)) ? given.resultPropertyName?.toString() : undefined;
}

function elementsOf(name: string, value: unknown): XmlNode[] {
  if (Array.isArray(value)) return value.flatMap((item) => elementsOf(name, item));
  const element = XmlNode.element(name);
  if (typeof value !== "object") return [element.append(String(value))];
  for (const [key, inner] of Object.entries(value ?? {})) {
    if (name === "directory" && key === "name") element.setAttribute(key, String(inner));
    else appendAll(element, elementsOf(key, inner));
  }
  return [element];
}

/** Where the XML is shaped otherwise than the JSON. */
function inVersion4({ error, files, zipFileContent, ...rest }: Fields): Fields {
  const { code, detail } = (error ?? {}) as Fields;
  if (error) return { ...rest, code, detail };
  if (files) return { ...rest, files: { file: (files as Fields).files } };
  return zipFileContent ? { ...rest, zipFileContent: { file: zipFileContent } } : rest;
}

export function report(x: Exchange, name: string, fields: Fields, given: Given): Result | undefined {
  if (given.responseVariable !== undefined) return jsonResult(fields);
  const [element] = elementsOf(`${name}Result`, inVersion4(fields));
  const property = resultPropertyOf(given);
  if (property === undefined) setXmlResult(x, element!);
  else x.properties.set(property, "fileExists" in fields ? String(fields.fileExists) : element);
  return undefined;
}
