// A schema or a WSDL with all that it includes and imports.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Problem } from "caravanserai";
import { decodeDefinition, messageOf } from "caravanserai/internal";
import { parseDocument, type XmlNode } from "caravanserai/xml";
import { XSD } from "./model.ts";

export const WSDL = "http://schemas.xmlsoap.org/wsdl/";
const MAX_DOCUMENTS = 1000;
/** Schemas import these for an attribute or two, and nobody means them to be fetched. */
const STANDARD_LOCATION = /^https?:\/\/(www\.w3\.org|schemas\.xmlsoap\.org|ws-i\.org)\//;

/** Root elements by their URLs, the first being the one that was asked for. */
export type Documents = ReadonlyMap<string, XmlNode>;

/** An element that names another document. */
export interface Link {
  readonly element: XmlNode;
  readonly attribute: "location" | "schemaLocation";
  readonly target: string;
}

/** One `schema` element. A schema with no namespace of its own takes that of the one that includes it. */
export interface SchemaPart {
  readonly node: XmlNode;
  readonly namespace: string;
  readonly location: string;
}

export function shownLocation(location: string): string {
  return location.startsWith("file:") ? location.split("/").at(-1)! : location;
}

export function schemaInvalid(location: string, message: string, hint?: string): Problem {
  return new Problem("SCHEMA_INVALID", { message: `${shownLocation(location)}: ${message}`, hint });
}

export function childrenIn(parent: XmlNode | undefined, namespace: string, ...names: string[]): XmlNode[] {
  return parent?.elements.filter((child) => child.namespace === namespace && names.includes(child.name)) ?? [];
}

function schemasIn(root: XmlNode): XmlNode[] {
  if (root.namespace === XSD) return [root];
  return childrenIn(root, WSDL, "types").flatMap((types) => childrenIn(types, XSD, "schema"));
}

function linkOf(element: XmlNode, attribute: Link["attribute"], base: string): Link[] {
  const written = element.attribute(attribute)?.trim().replaceAll("\\", "/");
  if (!written || STANDARD_LOCATION.test(written)) return [];
  if (!URL.canParse(written, base)) throw schemaInvalid(base, `"${written}" is not a location.`);
  const target = new URL(written, base);
  target.hash = "";
  return [{ element, attribute, target: target.href }];
}

export function linksOf(root: XmlNode, location: string): Link[] {
  const inSchemas = schemasIn(root).flatMap((schema) => childrenIn(schema, XSD, "import", "include", "redefine"));
  return [
    ...childrenIn(root, WSDL, "import").flatMap((element) => linkOf(element, "location", location)),
    ...inSchemas.flatMap((element) => linkOf(element, "schemaLocation", location)),
  ];
}

export function readLocal(location: string): string {
  if (!location.startsWith("file:"))
    throw schemaInvalid(location, "It is not a local file.", "Put a copy in the bundle, and import that.");
  try {
    return decodeDefinition(readFileSync(fileURLToPath(location)), shownLocation(location));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).syscall === undefined) throw error;
    const isMissing = (error as NodeJS.ErrnoException).code === "ENOENT";
    const message = `The file ${shownLocation(location)} ${isMissing ? "is not there" : `cannot be read: ${messageOf(error)}`}.`;
    throw new Problem("REFERENCE_MISSING", { message, hint: "An import is looked for beside the file that names it." });
  }
}

export async function loadDocuments(
  starts: readonly string[],
  read: (location: string) => string | Promise<string> = readLocal,
): Promise<Documents> {
  const documents = new Map<string, XmlNode>();
  const waiting = new Set(starts);
  for (const location of waiting) {
    if (waiting.size > MAX_DOCUMENTS) throw schemaInvalid(starts[0]!, `It imports more than ${MAX_DOCUMENTS} files.`);
    const [root] = parseDocument(await read(location), shownLocation(location)).elements as [XmlNode];
    if (root.namespace !== XSD && root.namespace !== WSDL)
      throw schemaInvalid(location, `It is neither an XML Schema nor a WSDL 1.1, but <${root.qualifiedName}>.`);
    documents.set(location, root);
    for (const { target } of linksOf(root, location)) {
      // What a partner serves must not make us read, or publish, a file of ours.
      if (!location.startsWith("file:") && !/^https?:/.test(target))
        throw schemaInvalid(location, `It imports ${target}, which is no HTTP address.`);
      waiting.add(target);
    }
  }
  return documents;
}

export function schemaPartsOf(documents: Documents): SchemaPart[] {
  const parts = [...documents].flatMap(([location, root]) =>
    schemasIn(root).map((node) => ({ node, location, namespace: node.attribute("targetNamespace") ?? "" })),
  );
  const adopted = new Set<XmlNode>();
  const all = [...parts];
  for (const { node, location, namespace } of all) {
    for (const include of childrenIn(node, XSD, "include")) {
      const [link] = linkOf(include, "schemaLocation", location);
      const included = link && documents.get(link.target);
      if (!included || namespace === "" || included.attribute("targetNamespace") !== undefined) continue;
      if (all.some((part) => part.node === included && part.namespace === namespace)) continue;
      adopted.add(included);
      all.push({ node: included, location: link.target, namespace });
    }
  }
  return all.filter(({ node, namespace }) => namespace !== "" || !adopted.has(node));
}
