// The survey's workloads as they run beside Camel, and those that have no hand-written peer. A workload may also have:
//   library    Camel's route is one step that calls the library which its component wraps, from java/survey/, since
//              Maven does not serve that component at this version. That is less work than the component would do
//   camelSteps Camel's route, where it cannot be ours
//   durable    ours is in the journal before the reply, and Camel's is in memory
//   inStep     Camel is many times quicker if each request waits for its messages, so they do
//   prepare    steps that make the body of the timed requests from the input, on each side by itself
//   prepareOurs the same, where both are given what our steps make
//   verify     steps that make a reply comparable, such as unpacking it. Both replies pass ours
import { content, BYTES, orderSchema } from "./survey-content.ts";
import { HEADERS, JSON_ORDER, ORDER, ROWS, XML_ORDER } from "./survey-inputs.ts";
import { patterns } from "./survey-patterns.ts";

const to = (uri) => ({ to: { uri } });
const UPPER = to("direct:upper");
const marshal = (format, options = {}) => ({ marshal: { [format]: options } });
const unmarshal = (format, options = {}) => ({ unmarshal: { [format]: options } });
const AS_TEXT = { convertBodyTo: { type: "String" } };
const AS_BYTES = { convertBodyTo: { type: "byte[]" } };

const FIELDS = `{
  sku: { pos: 1, length: 10, align: "L", trim: true },
  name: { pos: 2, length: 24, align: "L", trim: true },
  qty: { pos: 3, length: 4, type: "Integer", trim: true },
  price: { pos: 4, length: 8, type: "BigDecimal", precision: 2, trim: true },
}`;

/** The files beside the routes. java/survey/ has the same layouts as classes. */
export const FILES = {
  "survey/CsvLine.ts": `export const CsvLine = { separator: ";", crlf: "UNIX", fields: {
    sku: { pos: 1 }, name: { pos: 2 }, qty: { pos: 3, type: "Integer" }, price: { pos: 4, type: "BigDecimal", precision: 2 } } };`,
  "survey/FixedLine.ts": `export const FixedLine = { crlf: "UNIX", fields: ${FIELDS} };`,
  "survey/xml/Order.ts": `
    export class Line { static xml = { fields: { sku: { attribute: true }, name: "string", qty: "int", price: "decimal" } }; }
    export class Customer { static xml = { fields: { tier: { attribute: true } } }; }
    export class Order { static xml = { root: true, fields: {
      id: { attribute: true }, customer: Customer, lines: { type: [Line], name: "line", wrapper: "lines" } } }; }`,
  "order.json": JSON.stringify(orderSchema),
  "letter.vm": "Dear $body.customer.name,\n#foreach($line in $body.lines)\n$line.qty of $line.sku, $line.name\n#end\n",
  "letter.ftl":
    'Dear ${body.customer.name},\n<#list body.lines as line>\n${line.qty} of ${line.sku}, ${line.name?upper_case}: ${(line.qty * 2.5)?string("0.00")}\n</#list>\n',
  "letter.mustache":
    "Dear {{{body.customer.name}}},\n{{#body.lines}}\n{{qty}} of {{sku}}, {{{name}}}\n{{/body.lines}}\n",
  "summary.jsonata":
    '{ "order": id, "large": [lines[qty > 2].{ "sku": sku, "units": qty * 2 }], "units": $sum(lines.qty) }',
};

const JQ_FILTER = "{order: .id, large: [.lines[] | select(.qty > 2) | {sku, units: (.qty * 2)}]}";
const GROOVY = {
  headers: { input: HEADERS, script: "headers.Extra1 ? headers.Extra1.toUpperCase() + '-' + body.size() : 'none'" },
  collections: {
    input: ORDER,
    script: "[order: body.id, large: body.lines.findAll { it.qty > 2 }.collect { [sku: it.sku, units: it.qty * 2] }]",
  },
};
const KAMELET = `<routeTemplate id="greet"><templateParameter name="word"/>
  <route><from uri="kamelet:source"/><setBody><simple>{{word}} \${body}</simple></setBody></route></routeTemplate>`;

const PLAIN_ROWS = {
  ...ROWS,
  body: (count) => ROWS.body(count).map((row) => ({ ...row, name: row.name.replace(', "fin"', "") })),
};
const linesOf = (write) => ({ ...ROWS, body: (count) => PLAIN_ROWS.body(count).map(write).join("") });
const CSV_LINES = linesOf(({ sku, name, qty, price }) => `${sku};${name};${qty};${price.toFixed(2)}\n`);
const FIXED_LINES = linesOf(
  ({ sku, name, qty, price }) =>
    `${sku.padEnd(10)}${name.padEnd(24)}${String(qty).padStart(4)}${price.toFixed(2).padStart(8)}\n`,
);

/** Reading a format, and writing what was read. */
function bothWays(name, input, format, options, rest = {}) {
  const read = unmarshal(format, options);
  return [
    { name: `unmarshal ${name}`, input, steps: [read], ...rest },
    { name: `marshal ${name}`, input, prepare: [read], steps: [marshal(format, options)], verify: [read], ...rest },
  ];
}

const SAGA = { saga: { compensation: "direct:sink", option: { key: "order", simple: "${header.serial}" } } };
const READ_XLSX = unmarshal("xlsx", { useMaps: true });
const NAMED_BYTES = { ...BYTES, headers: () => ({ CamelFileName: "hosts.log" }) };

const withoutHandWrittenPeer = () => [
  {
    name: "circuitBreaker",
    input: HEADERS,
    steps: [{ circuitBreaker: { steps: [UPPER] } }],
    library: "Resilience4j",
  },
  { name: "saga", input: HEADERS, steps: [SAGA, UPPER], durable: true },
  {
    name: "kamelet:",
    input: HEADERS,
    template: KAMELET,
    steps: [to("kamelet:greet?word=Hello")],
    // The route that Camel's component would make of it.
    camelSteps: [to("direct:greet")],
  },
  { name: "language:", input: HEADERS, steps: [to("language:simple:${header.Extra1} ${body}")] },
  { name: "velocity:", input: ORDER, steps: [to("velocity:letter.vm")], library: "Velocity" },
  { name: "freemarker:", input: ORDER, steps: [to("freemarker:letter.ftl")], library: "FreeMarker" },
  {
    name: "marshal xmljson",
    input: XML_ORDER,
    steps: [marshal("xmljson", { contentTypeHeader: false })],
    library: "json-lib",
  },
  { name: "mustache:", input: ORDER, steps: [to("mustache:letter.mustache")], library: "mustache.java" },
  { name: "jsonata:", input: JSON_ORDER, steps: [to("jsonata:summary.jsonata")], library: "jsonata-java" },
  {
    name: "jq",
    input: JSON_ORDER,
    steps: [{ setBody: { jq: { expression: JQ_FILTER, resultType: "java.util.Map" } } }],
    library: "jackson-jq",
    argument: JQ_FILTER,
  },
  ...Object.entries(GROOVY).map(([name, { input, script }]) => ({
    name: `Groovy, ${name}`,
    input,
    steps: [{ setBody: { groovy: script } }],
  })),
  ...bothWays("bindy, CSV", CSV_LINES, "bindy", { type: "Csv", classType: "survey.CsvLine" }),
  ...bothWays("bindy, fixed width", FIXED_LINES, "bindy", { type: "Fixed", classType: "survey.FixedLine" }),
  ...bothWays("jaxb", XML_ORDER, "jaxb", { contextPath: "survey.xml" }),
  { name: "marshal zipFile", input: NAMED_BYTES, steps: [marshal("zipFile")], verify: [unmarshal("zipFile"), AS_TEXT] },
  {
    name: "unmarshal zipFile",
    input: NAMED_BYTES,
    prepare: [marshal("zipFile"), AS_BYTES],
    steps: [unmarshal("zipFile")],
  },
  { name: "marshal xlsx", input: ROWS, steps: [marshal("xlsx")], verify: [READ_XLSX], library: "POI" },
  { name: "unmarshal xlsx", input: ROWS, prepareOurs: [marshal("xlsx"), AS_BYTES], steps: [READ_XLSX], library: "POI" },
];

const convertCharset = (type) => [{ convertBodyTo: { type, charset: "windows-1252" } }];
const jayway = (workload) => ({ library: "Jayway", argument: workload.steps[0].setBody.jsonpath });

/** What changes in a workload of the survey, by its name. Null for one that Camel 4 does not have. */
const ADAPTATIONS = {
  "JSONPath, field": jayway,
  "JSONPath, filter": jayway,
  "JSONPath, deep scan": jayway,
  loop: ({ input }) => ({
    input: { ...input, body: (count) => count },
    steps: [{ loop: { simple: "${body}", steps: [to("direct:sink")] } }],
  }),
  // Camel sorts the list that it is given.
  sort: () => ({ renew: (items) => [...items] }),
  "resequence, stream": () => ({ inStep: true }),
  xtokenize: () => ({ steps: [splitByTag()], name: "tokenize XML" }),
  "marshal CSV": () => ({
    steps: [marshal("csv")],
    verify: [unmarshal("csv")],
  }),
  "marshal JSON": () => ({ verify: [unmarshal("json")] }),
  "marshal jacksonXml": () => ({ library: "Jackson XML", verify: [unmarshal("jacksonXml", { useList: true })] }),
  "unmarshal jacksonXml": () => ({ library: "Jackson XML" }),
  "marshal xstream": () => null,
  "unmarshal xstream": () => null,
  "marshal base64": () => ({ library: "Commons Codec" }),
  "unmarshal base64": () => ({ library: "Commons Codec" }),
  "marshal crypto": () => ({ library: "javax.crypto" }),
  "marshal gzip": () => ({ library: "java.util.zip", verify: [unmarshal("gzipDeflater")] }),
  "unmarshal gzip": () => ({ library: "java.util.zip" }),
  "unmarshal zlib": () => ({ library: "java.util.zip" }),
  "marshal charset": () => ({ steps: convertCharset("byte[]") }),
  "unmarshal charset": () => ({ steps: convertCharset("String") }),
  "json-validator:": () => ({ library: "networknt" }),
};

const splitByTag = () => ({
  split: { streaming: true, tokenize: { token: "line", xml: true }, steps: [to("direct:sink")] },
});

/** Those whose default here is the journal, and the option or repository that makes them as Camel's are. */
function inBothStores(workload, all) {
  const { name, steps } = workload;
  const [, pattern] = /^(.*), journal$/.exec(name) ?? [];
  if (pattern) {
    const camelSteps = all.find((other) => other.name === `${pattern}, in memory`).steps;
    return [{ ...workload, camelSteps, durable: true }];
  }
  if (!/^(?:wireTap|resequence)/.test(name)) return [workload];
  const inMemory = structuredClone(steps);
  Object.values(inMemory[0].split.steps[0])[0].durable = false;
  return [
    { ...workload, name: `${name}, in memory`, steps: inMemory, camelSteps: steps },
    { ...workload, name: `${name}, journal`, durable: true },
  ];
}

function adapted(workload) {
  const changes = ADAPTATIONS[workload.name]?.(workload);
  return changes === null ? [] : [{ ...workload, ...changes }];
}

export function workloadsBesideCamel() {
  const surveyed = [...patterns({}), ...content()].flatMap(adapted);
  return [...surveyed.flatMap((workload) => inBothStores(workload, surveyed)), ...withoutHandWrittenPeer()];
}
