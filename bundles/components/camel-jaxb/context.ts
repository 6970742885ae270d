// What a contextPath stands for: classes with layouts in TypeScript, or the schemas that Java's classes were made from.
import { pathToFileURL } from "node:url";
import { Problem, text, Unmet } from "caravanserai";
import { didYouMean } from "caravanserai/internal";
import { encodeLast, encodersFor } from "caravanserai/charsets";
import type { Site } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { bodyName, simpleName, withCharset } from "caravanserai/values";
import {
  elementsOf,
  familyOf,
  hasLayout,
  Layouts,
  loadDocuments,
  packageOf,
  readLocal,
  Schemas,
  type ComplexType,
  type Documents,
  type Field,
  type Type,
} from "caravanserai/xml-binding";

export const CONTEXT_OPTIONS = {
  contextPath: text({ doc: "The packages, with : between them, or the class, whose layouts shape the objects." }),
  schema: text({ doc: "XML Schemas, with commas between them. They validate, and shape objects that have no layout." }),
  encoding: text({ doc: "The charset to write; UTF-8 by default." }),
  namespacePrefix: text({ doc: "A bean that maps namespaces to their prefixes.", aliases: ["namespacePrefixRef"] }),
};

export interface BindingContext {
  readonly roots: readonly Field[];
  readonly types: readonly ComplexType[];
  /** Those of the option `schema`. */
  readonly schemas: Documents | undefined;
}

interface Found {
  readonly roots: readonly Field[];
  readonly types: readonly Type[];
}

const SCHEMA_FILE = /^(?!(.*\/)?(node_modules|target)\/).*\.(xsd|wsdl)$/i;
const TARGET_NAMESPACE = /targetNamespace\s*=\s*["']([^"']*)/g;

const locationOf = (site: Site, uri: string): string => pathToFileURL(site.resource(uri.trim())).href;

function fromSchemas(documents: Documents): Found {
  const { elements } = new Schemas(documents);
  return { roots: elements, types: elements.map(({ type }) => type) };
}

function fromLayouts(classes: readonly unknown[], packageName: string): Found | undefined {
  const owners = classes.filter(hasLayout);
  const layouts = new Layouts("", packageName);
  if (owners.length === 0) return undefined;
  return {
    roots: owners.flatMap((owner) => layouts.root(owner) ?? []),
    types: owners.map((owner) => layouts.type(owner)),
  };
}

/** The bundle's schemas whose namespace JAXB turns into this package. */
function schemasOfPackage(packageName: string, site: Site): string[] {
  return site.surroundings.files
    .filter((path) => SCHEMA_FILE.test(path))
    .map((path) => locationOf(site, path))
    .filter((location) => {
      const namespaces = Array.from(readLocal(location).matchAll(TARGET_NAMESPACE), ([, namespace]) => namespace!);
      return (namespaces.length > 0 ? namespaces : [""]).some((namespace) => packageOf(namespace) === packageName);
    });
}

const packageIn = (name: string): string => name.replace(/^#.*|(^|\.)[A-Z][\w$]*$/, "");

async function search(name: string, site: Site, schemas?: Documents): Promise<Found | undefined> {
  const packageName = packageIn(name);
  const classes = name.startsWith("#") ? [site.exportOf(name)] : [...(await site.surroundings.classes(name)).values()];
  const declared = fromLayouts(classes, packageName);
  if (declared) return declared;
  if (schemas) return fromSchemas(schemas);
  const locations = schemasOfPackage(packageName, site);
  return locations.length > 0 ? fromSchemas(await loadDocuments(locations)) : undefined;
}

async function find(name: string, site: Site, schemas: Documents | undefined): Promise<Found> {
  const found = await search(name, site, schemas);
  if (found) return found;
  throw new Unmet("CLASS_MISSING", {
    message: `No class of ${name} has a layout, and no schema in the bundle has that package's namespace.`,
    hint: `Name the XSD in "schema", or export classes with "static xml" from the folder ${packageIn(name).replaceAll(".", "/")}/.`,
  });
}

function reachable(starts: readonly Type[]): ComplexType[] {
  const types = new Set(starts.filter((type) => type.kind === "complex"));
  for (const type of types)
    for (const next of [...familyOf(type), ...elementsOf(type).map((field) => field.type)])
      if (next.kind === "complex") types.add(next);
  return [...types];
}

export async function contextOf(
  { contextPath, schema }: { contextPath: string | undefined; schema: string | undefined },
  site: Site,
): Promise<BindingContext> {
  const schemas = schema ? await loadDocuments(schema.split(",").map((uri) => locationOf(site, uri))) : undefined;
  const names = contextPath?.match(/#object:\d+|[^:,\s]+/g) ?? [];
  if (names.length === 0 && !schemas)
    throw new Problem("OPTION_MISSING", { message: 'The format needs "contextPath" or "schema".' });
  const found = names.length === 0 ? [fromSchemas(schemas!)] : [];
  for (const name of names) found.push(await find(name, site, schemas));
  const roots = new Map(found.flatMap((one) => one.roots).map((root) => [`{${root.namespace}}${root.name}`, root]));
  return { roots: [...roots.values()], types: reachable(found.flatMap(({ types }) => types)), schemas };
}

/** The type of a class that the bundle has a layout or a schema for, and the outer elements of that type. */
export async function shapeOf(
  className: string,
  site: Site,
): Promise<{ type: ComplexType; roots: Field[] } | undefined> {
  const { roots = [], types = [] } = (await search(className, site)) ?? {};
  const type = reachable(types).find((candidate) => simpleName(candidate.className) === simpleName(className));
  if (!type) return undefined;
  const family: readonly Type[] = familyOf(type);
  return { type, roots: roots.filter((root) => family.includes(root.type)) };
}

export function typeOfClass({ types }: BindingContext, className: string): ComplexType {
  const found = types.find((type) => simpleName(type.className) === simpleName(className));
  if (found) return found;
  const known = types.map((type) => simpleName(type.className));
  const hint = didYouMean(simpleName(className), known) ?? "Declare its layout in the package of contextPath.";
  throw new Unmet("CLASS_MISSING", { message: `The class ${className} is not among those of contextPath.`, hint });
}

export async function prefixesOf(
  reference: string | undefined,
  site: Site,
): Promise<Record<string, string> | undefined> {
  const bean = reference === undefined ? undefined : await site.bean<Record<string, string>>(reference);
  return site.running ? bean?.() : undefined;
}

/** Puts the declaration before a document, and gives bytes where its charset is not UTF-8. */
export function finisher(
  encoding: string | undefined,
  how: { declares: boolean; indents: boolean },
): (xml: string, x: Exchange) => unknown {
  const makeEncoder = encoding === undefined ? undefined : encodersFor(encoding);
  const newline = how.indents ? "\n" : "";
  const declaration = `<?xml version="1.0" encoding="${encoding ?? "UTF-8"}" standalone="yes"?>${newline}`;
  return (xml, x) => {
    const whole = how.declares ? declaration + xml + newline : xml;
    if (!makeEncoder || /^utf-?8$/i.test(encoding!)) return whole;
    return withCharset(encodeLast(makeEncoder(bodyName(x)), whole), encoding);
  };
}
