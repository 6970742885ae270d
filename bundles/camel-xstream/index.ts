import { flag, list, text, type BundleContext } from "caravanserai";
import { DataFormat, dataFormat, registerNamed } from "caravanserai/camel-core";
import { documentOf } from "caravanserai/camel-xpath";
import type { Exchange } from "caravanserai/routes";
import type { XmlNode } from "caravanserai/xml";
import { fromElement, fromXStream } from "./read.ts";
import { checkName, marshalWith, namedStyle, xstreamStyle } from "./write.ts";

const NO_CLASSES = "Accepted for Camel's sake: no class is ever made from XML.";
const contentTypeHeader = flag({ default: true, doc: "Sets `Content-Type` on writing." });
const prettyPrint = flag({ doc: "Indents what it writes." });

function rootOf(x: Exchange): XmlNode {
  const document = documentOf(x);
  return document.kind === "document" ? document.elements[0]! : document;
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
  summary: "Lists, maps and values as XStream writes them; with `rootName` or `itemName`, elements named after the keys.",
  options: {
    rootName: text({ doc: "The outer element. Keys then name the elements, as with `jacksonXml`." }),
    itemName: text({ doc: "The element for each item of a list. Keys then name the elements." }),
    prettyPrint,
    contentTypeHeader,
    encoding: text({ doc: "Accepted for Camel's sake: the endpoint that writes the text chooses its charset." }),
    permissions: text({ doc: NO_CLASSES }),
    mode: text({ doc: "Accepted for Camel's sake: references are never written." }),
  },
  prepare: ({ rootName, itemName }) => [rootName, itemName].forEach(checkName),
  create: (options) => ({
    marshal: marshalWith((options.rootName ?? options.itemName) === undefined ? xstreamStyle : namedStyle(options.rootName, options.itemName ?? "row"), options),
    unmarshal(x) {
      const root = rootOf(x);
      return options.itemName === undefined ? fromXStream(root) : root.elements.map(fromXStream);
    },
  }),
});

export function start(ctx: BundleContext): void {
  for (const description of [jacksonXml, xstream]) registerNamed(ctx.services, DataFormat, description);
}
