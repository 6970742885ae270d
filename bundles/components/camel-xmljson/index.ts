import { choice, flag, text, type BundleContext } from "caravanserai";
import { DataFormat, dataFormat, noEffect, refused, registerNamed } from "caravanserai/camel-core";
import { documentOf } from "caravanserai/camel-xpath";
import { parseJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { bodyName, bodyText, parseWithinBudget, sizeOfJson } from "caravanserai/values";
import { hintsFor } from "./hints.ts";
import { JsonWriter } from "./to-json.ts";
import { checkedName, jsonAsXml } from "./to-xml.ts";

function jsonOf(x: Exchange, json: string): unknown {
  return parseWithinBudget(x, sizeOfJson(json), () => parseJson(json, bodyName(x), "asWritten"));
}

const xmljson = dataFormat({
  names: ["xmljson"],
  summary: "`marshal` turns XML into JSON, and `unmarshal` JSON into XML, as json-lib does.",
  options: {
    forceTopLevelObject: flag({ doc: "To JSON: the outer element becomes a key, too." }),
    trimSpaces: flag({ doc: "To JSON: takes white space off both ends of each text." }),
    skipWhitespace: flag({ doc: "To JSON: text between elements is left out when a list is told from an object." }),
    skipNamespaces: flag({ doc: "To JSON: leaves out the keys `@xmlns`." }),
    removeNamespacePrefixes: flag({ doc: "To JSON: keys have no prefixes." }),
    rootName: text({ doc: "To XML: the outer element. By default `o`, or `arrayName` for a list." }),
    arrayName: text({ default: "a", doc: "To XML: the outer element of a list." }),
    elementName: text({ default: "e", doc: "To XML: the element for each item of a list." }),
    expandableProperties: text({ doc: "To XML: keys whose lists become repeated elements, joined by spaces." }),
    encoding: text({ default: "UTF-8", doc: "To XML: the charset that the declaration names." }),
    typeHints: choice(["YES", "NO", "WITH_PREFIX"], {
      default: "NO",
      doc: "The attributes `type` and `class`, or `json_type` and `json_class`, say what an element is in JSON.",
    }),
    contentTypeHeader: flag({ default: true, doc: "Sets `Content-Type`." }),
  },
  omitted: [
    noEffect("Names with a prefix are always written as they are.", "namespaceLenient"),
    refused('Put the keys "@xmlns" or "@xmlns:PREFIX" into the JSON.', "namespaceMappings"),
  ],
  prepare({ rootName, arrayName, elementName }) {
    for (const name of [rootName, arrayName, elementName]) if (name) checkedName(name);
  },
  create(options) {
    const settings = {
      ...options,
      rootName: options.rootName || undefined,
      arrayName: options.arrayName || "a",
      elementName: options.elementName || "e",
      hints: hintsFor(options.typeHints),
      expandable: new Set(options.expandableProperties?.match(/[^\s,]+/g)?.map(checkedName)),
    };
    const ofText = new JsonWriter(settings, false);
    const ofStream = new JsonWriter(settings, true);
    return {
      marshal(x) {
        const document = documentOf(x);
        const root = document.kind === "document" ? document.elements[0]! : document;
        const json = (typeof x.body === "string" ? ofText : ofStream).write(root);
        if (options.contentTypeHeader) x.headers.set("Content-Type", "application/json");
        return json;
      },
      unmarshal(x) {
        const json = bodyText(x);
        if (json.trim() === "") return null;
        const xml = jsonAsXml(jsonOf(x, json), settings);
        if (options.contentTypeHeader) x.headers.set("Content-Type", "application/xml");
        return xml;
      },
    };
  },
});

export function start(ctx: BundleContext): void {
  registerNamed(ctx.services, DataFormat, xmljson);
}
