import { flag, list, text, type BundleContext } from "caravanserai";
import { noEffect, refused, DataFormat, dataFormat, registerNamed, type Site } from "caravanserai/camel-core";
import { documentOf } from "caravanserai/camel-xpath";
import type { Exchange } from "caravanserai/routes";
import type { XmlNode } from "caravanserai/xml";
import { fromElement, fromXStream } from "./read.ts";
import { checkName, marshalWith, namedStyle, xstreamStyle } from "./write.ts";

const contentTypeHeader = flag({ default: true, doc: "Sets `Content-Type` on writing." });
const prettyPrint = flag({ doc: "Indents what it writes." });

function rootOf(x: Exchange): XmlNode {
  const document = documentOf(x);
  return document.kind === "document" ? document.elements[0]! : document;
}

/** A table reaches an option as a reference to it. */
async function omittedKeys(written: string | undefined, site: Site): Promise<() => ReadonlySet<string>> {
  const table = written?.startsWith("#") ? await site.bean<Record<string, string>>(written) : () => [written ?? ""];
  return () =>
    new Set(
      Object.values(table())
        .flatMap((fields) => fields.split(/[\s,]+/))
        .filter(Boolean),
    );
}

const jacksonXml = dataFormat({
  names: ["jacksonXml", "jacksonxml"],
  summary: "Objects as XML, with an element for each key.",
  options: {
    rootName: text({ doc: "The outer element: by default `rows` for a list and `row` for anything else." }),
    itemName: text({ default: "row", doc: "The element for each item of a list." }),
    arrays: list({ doc: "Elements that are read as a list even when there is only one." }),
    prettyPrint,
    contentTypeHeader,
    useList: flag({ doc: "Reads the outer element's children as a list." }),
    unmarshalType: text({
      aliases: ["unmarshalTypeName"],
      doc: "The class that `${body} is` takes the result for. It stays a plain object.",
    }),
  },
  omitted: [
    noEffect(
      "It binds Java classes, and no class is ever made from XML.",
      `collectionType collectionTypeName allowUnmarshallType allowJmsType enableFeatures disableFeatures
    enableJaxbAnnotationModule moduleClassNames moduleRefs maxStringLength`,
    ),
    refused("Shape the object in a step before marshal.", "xmlMapper jsonView include timezone"),
  ],
  prepare: ({ rootName, itemName }) => [rootName, itemName].forEach(checkName),
  create: (options) => ({
    marshal: marshalWith(namedStyle(options.rootName, options.itemName), options),
    unmarshal(x) {
      const root = rootOf(x);
      const arrays = new Set(options.arrays);
      return options.useList ? root.elements.map((item) => fromElement(item, arrays)) : fromElement(root, arrays);
    },
  }),
});

const xstream = dataFormat({
  names: ["xstream"],
  summary:
    "Lists, maps and values as XStream writes them; with `rootName` or `itemName`, elements named after the keys.",
  options: {
    rootName: text({ doc: "The outer element. Keys then name the elements, as with `jacksonXml`." }),
    itemName: text({ doc: "The element for each item of a list. Keys then name the elements." }),
    prettyPrint,
    contentTypeHeader,
    omitFields: text({
      doc: "Keys that are never written, joined by commas. In Camel's table by class, every class's fields count.",
    }),
  },
  omitted: [
    noEffect("The endpoint that writes the text chooses its charset.", "encoding"),
    noEffect(
      "Bodies are plain objects, not Java classes. Name elements with rootName and itemName.",
      "permissions mode aliases converters implicitCollections",
    ),
  ],
  async prepare(options, site) {
    [options.rootName, options.itemName].forEach(checkName);
    await omittedKeys(options.omitFields, site);
  },
  create: async (options, site) => ({
    marshal: marshalWith(
      (options.rootName ?? options.itemName) === undefined
        ? xstreamStyle
        : namedStyle(options.rootName, options.itemName ?? "row"),
      options,
      (await omittedKeys(options.omitFields, site))(),
    ),
    unmarshal(x) {
      const root = rootOf(x);
      return options.itemName === undefined ? fromXStream(root) : root.elements.map(fromXStream);
    },
  }),
});

export function start(ctx: BundleContext): void {
  for (const description of [jacksonXml, xstream]) registerNamed(ctx.services, DataFormat, description);
}
