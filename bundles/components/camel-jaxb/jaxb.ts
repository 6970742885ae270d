import { flag, integer, Problem, text, type Values } from "caravanserai";
import { dataFormat, JAVA_CLASSES, noEffect, refused, type Codec, type Site } from "caravanserai/camel-core";
import { documentOf, parseText, xmlText } from "caravanserai/camel-xpath";
import type { Exchange } from "caravanserai/routes";
import { firstParameter, isBytes, toText } from "caravanserai/values";
import { isXmlNode, type XmlNode } from "caravanserai/xml";
import {
  parseExpandedName,
  readContent,
  readRoot,
  rootFor,
  sameName,
  writeElement,
  type Field,
} from "caravanserai/xml-binding";
import {
  CONTEXT_OPTIONS,
  contextOf,
  finisher,
  prefixesOf,
  shapeOf,
  typeOfClass,
  type BindingContext,
} from "./context.ts";
import { validatorOf } from "./validation.ts";

const LENIENT = { strict: false };
const STRICT = { strict: true };

const options = {
  ...CONTEXT_OPTIONS,
  schemaSeverityLevel: integer({ doc: "From 1, XML that does not fit `schema` passes.", default: 0, min: 0, max: 2 }),
  prettyPrint: flag({ doc: "Indents what it writes.", default: true }),
  fragment: flag({ doc: "Writes no XML declaration." }),
  partClass: text({ doc: "The class of the outer element, whatever its name." }),
  partNamespace: text({ doc: "The outer element to write, as `{namespace}name`." }),
  mustBeJAXBElement: flag({ doc: "Fails on a body that is text or bytes, which otherwise passes unchanged." }),
  ignoreJAXBElement: flag({ doc: "When false, what is read is `{ name, value }`.", default: true }),
  filterNonXmlChars: flag({ doc: "Writes a space for each character that XML cannot hold." }),
  schemaLocation: text({ doc: "Written as `xsi:schemaLocation`." }),
  noNamespaceSchemaLocation: text({ doc: "Written as `xsi:noNamespaceSchemaLocation`." }),
  contentTypeHeader: flag({ doc: "Sets `Content-Type` on writing.", default: true }),
};

const isContent = (value: unknown): boolean => typeof value === "string" || isBytes(value) || isXmlNode(value);
const outerElementOf = (node: XmlNode): XmlNode => (node.kind === "element" ? node : node.elements[0]!);

function namedRoot(context: BindingContext, { partClass, partNamespace }: Values<typeof options>): Field | undefined {
  if (partNamespace === undefined) return undefined;
  const name = parseExpandedName(partNamespace);
  if (partClass !== undefined) return { kind: "field", ...name, key: name.name, type: typeOfClass(context, partClass) };
  const root = context.roots.find((candidate) => sameName(candidate, name));
  if (root) return root;
  throw new Problem("OPTION_INVALID", {
    message: `"partNamespace" names ${partNamespace}, which is no outer element of this format.`,
    hint: 'Write it as {namespace}name, or give its class in "partClass".',
  });
}

async function codecOf(settings: Values<typeof options>, site: Site): Promise<Codec> {
  const { prettyPrint, fragment, partClass, schemaLocation, noNamespaceSchemaLocation } = settings;
  const context = await contextOf(settings, site);
  const validate =
    context.schemas && settings.schemaSeverityLevel === 0 ? await validatorOf(context.schemas, site) : undefined;
  const partType = partClass === undefined ? undefined : typeOfClass(context, partClass);
  const named = namedRoot(context, settings);
  const finish = finisher(settings.encoding, { declares: !fragment, indents: prettyPrint });
  const style = {
    indented: prettyPrint,
    prefixes: await prefixesOf(settings.namespacePrefix, site),
    instanceAttributes: { schemaLocation, noNamespaceSchemaLocation },
    filtersCharacters: settings.filterNonXmlChars,
  };
  return {
    marshal(x) {
      const body = firstParameter(x.body);
      if (settings.contentTypeHeader) x.headers.set("Content-Type", "application/xml");
      if (!settings.mustBeJAXBElement && isContent(body)) return body;
      const xml = writeElement(named ?? rootFor(body, context.roots), body, style);
      validate?.(xml, "What was written");
      return finish(xml, x);
    },
    unmarshal(x) {
      const root = outerElementOf(documentOf(x));
      validate?.(xmlText(x), "The body");
      const value = partType ? readContent(root, partType, LENIENT) : readRoot(root, context.roots, LENIENT);
      return settings.ignoreJAXBElement ? value : { name: root.name, value };
    },
  };
}

async function converterTo(
  className: string,
  site: Site,
): Promise<((value: unknown, x: Exchange) => unknown) | undefined> {
  const shape = await shapeOf(className, site);
  if (!shape) return undefined;
  const parsed = (value: unknown): XmlNode => (isXmlNode(value) ? value : parseText(toText(value), "The value"));
  return (value, x) => {
    if (!isContent(value)) return value;
    const root = outerElementOf(value === x.body ? documentOf(x) : parsed(value));
    // With no name to go by, only its children show that an element is of another type.
    return shape.roots.length > 0 ? readRoot(root, shape.roots, LENIENT) : readContent(root, shape.type, STRICT);
  };
}

export const jaxbFormat = dataFormat({
  names: ["jaxb"],
  summary: "XML as plain objects, shaped by an XML Schema or by layouts in TypeScript.",
  options,
  omitted: [
    noEffect("A package and a class are told apart by their spelling.", "contextPathIsClassName"),
    noEffect("An object's element is found without one.", "objectFactory"),
    noEffect("Schemas are read from local files only.", "accessExternalSchemaProtocols"),
    refused(JAVA_CLASSES, "xmlStreamWriterWrapper jaxbProviderProperties"),
    refused("Define one format for each class, and choose between them in the route.", "allowPartClassFromHeader"),
  ],
  prepare: codecOf,
  create: codecOf,
  converterTo,
});
