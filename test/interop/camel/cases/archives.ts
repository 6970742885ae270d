// Zip archives. Their bytes hold the time, so a case compares what comes out of them again.
import { block, element, flow, mock, simple } from "./writing.ts";

const asText = element("convertBodyTo", { type: "String" });
const zip = (options) => block("marshal", element("zipFile", options));
const unzip = (options) => block("unmarshal", element("zipFile", options));
const noteName = element("setHeader", { name: "packed" }, simple("${header.CamelFileName}"));
const eachEntry = element("split", { streaming: true }, simple("${body}"), asText, mock());
const named = { body: "green tea", headers: { CamelFileName: "march/teas.csv" } };

export const ARCHIVE_CASES = [
  ...[false, true].map((preservePathElements) =>
    flow(
      `zipFile with preservePathElements=${preservePathElements}`,
      [
        zip({ preservePathElements }),
        noteName,
        unzip({ usingIterator: true }),
        eachEntry,
        block("setBody", simple("done")),
      ],
      [named],
    ),
  ),
  flow("zipFile of one entry", [zip(), noteName, unzip(), asText], [named]),
  flow("zipFile of other bytes", [unzip()], ["tea"], { fails: true }),
  flow("zipFile past its limit", [zip(), unzip({ maxDecompressedSize: 5 })], [named], { fails: true }),
];
