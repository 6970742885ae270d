// The languages, data formats and validators.
import { createCipheriv, createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { deflateSync, gunzipSync, gzipSync, inflateSync } from "node:zlib";
import { Ajv } from "ajv";
import { expression, jsonpath, simple, tokenize, xpath } from "caravanserai/routes";
import iconv from "iconv-lite";
import { XmlDocument, XsdValidator } from "libxml2-wasm";
import { parse as parseLossless } from "lossless-json";
import Papa from "papaparse";
import { SaxesParser } from "saxes";
import { temporaryFolder } from "../support/index.ts";
import { escaped, HEADERS, JSON_ORDER, KEY, order, ORDER, ROWS, sink, TEXT, XML_ORDER } from "./survey-inputs.ts";

const giving = (compute) => (x) => {
  x.body = compute(x.body, x);
};
const from = (input, change) => ({ ...input, body: (count) => change(input.body(count)) });

const inSimple = (name, input, text, compute) => ({
  name: `Simple, ${name}`,
  input,
  steps: [{ setBody: { simple: text } }],
  ts: (route) => route.setBody(simple(text)),
  byHand: giving(compute),
});

function withLibxml(text, use) {
  const document = XmlDocument.fromString(text);
  try {
    return use(document);
  } finally {
    document.dispose();
  }
}

const inXPath = (name, text) => ({
  name: `XPath, ${name}`,
  input: XML_ORDER,
  steps: [{ setBody: { xpath: { expression: text, resultType: "String" } } }],
  ts: (route) => route.setBody(xpath(text, { resultType: "String" })),
  peer: "libxml2",
  byHand: giving((xml) => withLibxml(xml, (document) => document.eval(`string(${text})`))),
});

const inJsonPath = (name, text, pick) => ({
  name: `JSONPath, ${name}`,
  input: JSON_ORDER,
  steps: [{ setBody: { jsonpath: text } }],
  ts: (route) => route.setBody(jsonpath(text)),
  byHand: giving((json) => pick(JSON.parse(json))),
});

const splitting = (name, input, written, typed, peer, byHand) => ({
  name,
  input,
  sunk: (count) => count,
  steps: [{ split: { streaming: true, ...written, steps: [{ to: { uri: "direct:sink" } }] } }],
  ts: (route) => route.split(typed, { streaming: true }).to("direct:sink"),
  peer,
  byHand,
});
const sinkLines = (x) =>
  withLibxml(x.body, (document) => document.find("//line").forEach((line) => sink(line.toString())));

const coding = (direction) => (name, input, format, options, peer, compute) => ({
  name: `${direction} ${name}`,
  input,
  steps: [{ [direction]: { [format]: options } }],
  ts: (route) => route[direction](format, options),
  peer,
  byHand: giving(compute),
});
const marshal = coding("marshal");
const unmarshal = coding("unmarshal");

const fieldsXml = (row) =>
  Object.entries(row)
    .map(([key, value]) => `<${key}>${escaped(value)}</${key}>`)
    .join("");
const rowsXml = (rows) => `<rows>${rows.map((row) => `<row>${fieldsXml(row)}</row>`).join("")}</rows>`;

function readRows(xml) {
  const parser = new SaxesParser();
  const rows = [];
  let text = "";
  parser.on("opentag", ({ name }) => {
    if (name === "row") rows.push({});
  });
  parser.on("text", (piece) => {
    text = piece;
  });
  parser.on("closetag", ({ name }) => {
    if (!name.startsWith("row")) rows.at(-1)[name] = text;
  });
  parser.write(xml).close();
  return rows;
}

const typed = (type, ...names) => Object.fromEntries(names.map((name) => [name, { type }]));
const lineSchema = {
  type: "object",
  required: ["sku", "qty"],
  properties: { ...typed("string", "sku", "name"), ...typed("number", "qty", "price") },
};
export const orderSchema = {
  type: "object",
  required: ["id"],
  properties: { ...typed("string", "id"), lines: { type: "array", items: lineSchema } },
};
const complex = (name, content, attribute, more = "") =>
  `<xs:element name="${name}"${more}><xs:complexType><xs:sequence>${content}</xs:sequence>${attribute ? `<xs:attribute name="${attribute}"/>` : ""}</xs:complexType></xs:element>`;
const fields = [
  ["name", "string"],
  ["qty", "int"],
  ["price", "decimal"],
]
  .map(([name, type]) => `<xs:element name="${name}" type="xs:${type}"/>`)
  .join("");
const orderXsd = complex(
  "order",
  complex("customer", "", "tier") + complex("lines", complex("line", fields, "sku", ' maxOccurs="unbounded"')),
  "id",
);

function validators() {
  const folder = temporaryFolder({
    "order.json": JSON.stringify(orderSchema),
    "order.xsd": `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">${orderXsd}</xs:schema>`,
  });
  const fits = new Ajv().compile(orderSchema);
  const xsd = XsdValidator.fromDoc(XmlDocument.fromBuffer(readFileSync(join(folder, "order.xsd"))));
  const through = (uri) => ({ steps: [{ to: { uri } }], ts: (route) => route.to(uri) });
  return [
    {
      name: "json-validator:",
      input: JSON_ORDER,
      ...through(`json-validator:file:${folder}/order.json`),
      peer: "Ajv",
      byHand: (x) => {
        if (!fits(JSON.parse(x.body))) x.body = null;
      },
    },
    {
      name: "validator:",
      input: XML_ORDER,
      ...through(`validator:file:${folder}/order.xsd`),
      peer: "libxml2",
      byHand: (x) => withLibxml(x.body, (document) => xsd.validate(document)),
    },
  ];
}

const STAMP = { ...HEADERS, headers: (count) => ({ ...HEADERS.headers(count), at: new Date(1_710_000_000_000) }) };
const parisClock = new Intl.DateTimeFormat("sv", { timeZone: "Europe/Paris", dateStyle: "short", timeStyle: "medium" });
const ownZone = new Intl.DateTimeFormat("en-US", { timeZoneName: "short" });
export const BYTES = from(TEXT, (text) => Buffer.from(text));
const withLongId = (count) => JSON.stringify({ ...order(count), reference: "4111111111111111", ratio: 0.1 + 0.2 });

export const content = () => [
  inSimple(
    "template",
    HEADERS,
    "${header.Extra1}: ${body} (${header.Extra2})",
    (text, { headers }) => `${headers.get("Extra1")}: ${text} (${headers.get("Extra2")})`,
  ),
  inSimple(
    "paths",
    ORDER,
    "${body[customer][name]} ${body[lines][last][sku]} ${body[lines].size()}",
    ({ customer, lines }) => `${customer.name} ${lines.at(-1).sku} ${lines.length}`,
  ),
  inSimple("methods", HEADERS, "${body.substring(1, 3).toUpperCase().trim()}", (text) =>
    text.slice(1, 3).toUpperCase().trim(),
  ),
  inSimple(
    "regular expressions",
    TEXT,
    "${body.replaceAll('[0-9]+', '#').split(' ')[1]}",
    (text) => text.replaceAll(/[0-9]+/g, "#").split(" ")[1],
  ),
  inSimple("date in a zone", STAMP, "${date-with-timezone:header.at:Europe/Paris:yyyy-MM-dd HH:mm:ss}", (_text, x) =>
    parisClock.format(x.headers.get("at")),
  ),
  inSimple("date as text", STAMP, "on ${header.at}", (_text, x) => {
    const [weekday, month, day, year, time] = x.headers.get("at").toString().split(" ");
    return `on ${weekday} ${month} ${day} ${time} ${ownZone.formatToParts(x.headers.get("at")).at(-1).value} ${year}`;
  }),
  inXPath("attribute", "/order/customer/@tier"),
  inXPath("predicate and count", "count(//line[qty > 5 and starts-with(@sku, 'SKU-1')])"),
  inJsonPath("field", "$.customer.tier", ({ customer }) => customer.tier),
  inJsonPath("filter", "$.lines[?(@.qty > 2)].sku", ({ lines }) =>
    lines.filter(({ qty }) => qty > 2).map(({ sku }) => sku),
  ),
  inJsonPath("deep scan", "$..price", ({ lines }) => lines.map(({ price }) => price)),
  splitting("tokenize", TEXT, { tokenize: { token: "\\n" } }, tokenize("\n"), undefined, (x) =>
    x.body.trimEnd().split("\n").forEach(sink),
  ),
  splitting("split by XPath", XML_ORDER, { xpath: "//line" }, xpath("//line"), "libxml2", sinkLines),
  splitting("xtokenize", XML_ORDER, { xtokenize: "//line" }, expression("xtokenize", "//line"), "libxml2", sinkLines),
  marshal("JSON", ORDER, "json", {}, "JSON.stringify", (value) => JSON.stringify(value)),
  unmarshal("JSON", JSON_ORDER, "json", {}, "JSON.parse", (json) => JSON.parse(json)),
  unmarshal("JSON with long digits", { ...ORDER, body: withLongId }, "json", {}, "JSON.parse", (json) =>
    JSON.parse(json),
  ),
  unmarshal(
    "JSON with a 64-bit id",
    { ...ORDER, body: (count) => `{"big":9007199254740993,${JSON_ORDER.body(count).slice(1)}` },
    "json",
    {},
    "lossless-json",
    (json) => parseLossless(json, null, (digits) => (digits.length > 15 ? BigInt(digits) : Number(digits))),
  ),
  marshal(
    "CSV",
    ROWS,
    "csv",
    { writeHeader: true },
    "Papa Parse",
    (rows) => `${Papa.unparse(rows, { escapeFormulae: true })}\r\n`,
  ),
  unmarshal(
    "CSV",
    from(ROWS, (rows) => Papa.unparse(rows)),
    "csv",
    { useMaps: true },
    "Papa Parse",
    (csv) => Papa.parse(csv, { header: true }).data,
  ),
  marshal("jacksonXml", ROWS, "jacksonXml", {}, undefined, rowsXml),
  unmarshal("jacksonXml", from(ROWS, rowsXml), "jacksonXml", { useList: true }, "saxes", readRows),
  marshal("xstream", ROWS, "xstream", { rootName: "rows" }, undefined, rowsXml),
  unmarshal("xstream", from(ROWS, rowsXml), "xstream", { itemName: "row" }, "saxes", readRows),
  marshal(
    "base64",
    BYTES,
    "base64",
    {},
    undefined,
    (bytes) =>
      `${bytes
        .toString("base64")
        .match(/.{1,76}/g)
        .join("\r\n")}\r\n`,
  ),
  unmarshal(
    "base64",
    from(BYTES, (bytes) => bytes.toString("base64").replaceAll(/.{76}/g, "$&\r\n")),
    "base64",
    {},
    "Buffer",
    (text) => Buffer.from(text, "base64"),
  ),
  marshal(
    "crypto",
    BYTES,
    "crypto",
    { algorithm: "AES/CBC/PKCS5Padding", key: "survey.Key", initVector: "survey.Key" },
    "node:crypto",
    (bytes) => {
      const cipher = createCipheriv("aes-128-cbc", KEY, KEY);
      return Buffer.concat([
        cipher.update(bytes),
        cipher.update(createHmac("sha1", KEY).update(bytes).digest()),
        cipher.final(),
      ]);
    },
  ),
  marshal("gzip", BYTES, "gzipDeflater", {}, "zlib", (bytes) => gzipSync(bytes)),
  unmarshal(
    "gzip",
    from(BYTES, (bytes) => gzipSync(bytes)),
    "gzipDeflater",
    {},
    "zlib",
    (bytes) => gunzipSync(bytes),
  ),
  unmarshal(
    "zlib",
    from(BYTES, (bytes) => deflateSync(bytes)),
    "zipDeflater",
    {},
    "zlib",
    (bytes) => inflateSync(bytes),
  ),
  marshal("charset", TEXT, "string", { charset: "windows-1252" }, "iconv-lite", (text) =>
    iconv.encode(text, "windows-1252"),
  ),
  unmarshal(
    "charset",
    from(TEXT, (text) => iconv.encode(text, "windows-1252")),
    "string",
    { charset: "windows-1252" },
    "iconv-lite",
    (bytes) => iconv.decode(bytes, "windows-1252"),
  ),
  ...validators(),
];
