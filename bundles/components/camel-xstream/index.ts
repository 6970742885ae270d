import { flag, list, Problem, text, type BundleContext } from "caravanserai";
import { DataFormat, dataFormat, registerNamed, type Site } from "caravanserai/camel-core";
import { documentOf } from "caravanserai/camel-xpath";
import type { Exchange } from "caravanserai/routes";
import type { XmlNode } from "caravanserai/xml";
import { fromElement, fromXStream } from "./read.ts";
import { checkName, marshalWith, namedStyle, xstreamStyle } from "./write.ts";

const NO_CLASSES = "Accepted for Camel's sake: no class is ever made from XML.";
const FOR_CLASSES = "Accepted for Camel's sake, with a warning: it applies to Java classes.";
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
    unmarshalType: text({ aliases: ["unmarshalTypeName"], doc: NO_CLASSES }),
    collectionType: text({ aliases: ["collectionTypeName"], doc: NO_CLASSES }),
    allowUnmarshallType: flag({ doc: NO_CLASSES }),
    enableFeatures: list({ doc: NO_CLASSES }),
    disableFeatures: list({ doc: NO_CLASSES }),
  },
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
    encoding: text({ doc: "Accepted for Camel's sake: the endpoint that writes the text chooses its charset." }),
    permissions: text({ doc: NO_CLASSES }),
    mode: text({ doc: "Accepted for Camel's sake: references are never written." }),
    aliases: text({ doc: FOR_CLASSES }),
    converters: text({ doc: FOR_CLASSES }),
    implicitCollections: text({ doc: FOR_CLASSES }),
    omitFields: text({
      doc: "Keys that are never written, joined by commas. In Camel's table by class, every class's fields count.",
    }),
  },
  async prepare(options, site) {
    [options.rootName, options.itemName].forEach(checkName);
    await omittedKeys(options.omitFields, site);
    for (const name of (["aliases", "converters", "implicitCollections"] as const).filter(
      (option) => options[option] !== undefined,
    )) {
      const message = `"${name}" of xstream has no effect here: bodies are plain objects, not Java classes.`;
      site.report(
        new Problem("OPTION_IGNORED", {
          severity: "warning",
          at: site.at,
          message,
          hint: 'Name elements with "rootName" and "itemName".',
        }),
      );
    }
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
