// Zip archives. Their bytes hold the time, so a case compares what comes out of them again.
import { zipOf } from "../../../support/zip.ts";
import { block, element, flow, mock, simple } from "./writing.ts";

const asText = element("convertBodyTo", { type: "String" });
const unzip = (options) => block("unmarshal", element("zipFile", options));
const fromBase64 = block("unmarshal", element("base64"));
const encoded = async (files) => (await zipOf(files)).toString("base64");
const named = { body: "tea", headers: { CamelFileName: "march/teas.csv" } };
const several = await encoded({ "a.txt": "1", "deep/": "", "deep/b.txt": "2" });

export const ARCHIVE_CASES = [
  ...[false, true].map((preservePathElements) =>
    flow(
      `zipFile with preservePathElements=${preservePathElements}`,
      [
        block("marshal", element("zipFile", { preservePathElements })),
        element("setHeader", { name: "packed" }, simple("${header.CamelFileName}")),
        unzip({ usingIterator: true }),
        element("split", { streaming: true }, simple("${body}"), asText, mock()),
        block("setBody", simple("done")),
      ],
      [named],
    ),
  ),
  flow("zipFile of one entry", [fromBase64, unzip(), asText], [await encoded({ "deep/a.txt": "1" })]),
  flow("zipFile of several entries, with no iterator", [fromBase64, unzip()], [several], { fails: true }),
  flow("zipFile of other bytes", [unzip()], ["tea"], { fails: true }),
  flow("zipFile past its limit", [fromBase64, unzip({ maxDecompressedSize: 5 })], [await encoded({ a: "123456" })], {
    fails: true,
  }),
];
