// Components whose jars only the profile "further" of pom.xml has: mina, kamelet, jq, JSONata and HL7.
import { block, flow, language, mock, raise, route, setBody, setHeader, setProperty, to } from "./writing.ts";

let ports = 0;

function overTcp(id, uriAt, steps, messages, more = {}) {
  const port = `further${ports++}`;
  const uri = uriAt(`{{${port}}}`);
  return flow(id, to(uri), messages, {
    port,
    routes: route(uri, mock() + steps),
    varying: ["Mina", "Netty"].flatMap((name) => [`Camel${name}RemoteAddress`, `Camel${name}LocalAddress`]),
    unshared: ["CamelMinaIoSession", "CamelNettyChannelHandlerContext"],
    ...more,
  });
}

const reply = setBody("<${body}>");
const mina = (id, options, ...rest) => overTcp(`mina ${id}`, (port) => `mina:${port}?${options}`, ...rest);

const MINA_CASES = [
  mina("with lines", "textline=true", reply, ["a", "é€", " b ", 7]),
  mina("with Windows's lines", "textline=true&textlineDelimiter=WINDOWS", reply, ["a\nb"]),
  mina("with the Mac's lines", "textline=true&textlineDelimiter=MAC", reply, ["a\nb"]),
  mina("with either end", "textline=true&textlineDelimiter=AUTO", reply, ["a\r"]),
  mina("in Latin-1", "textline=true&encoding=ISO-8859-1", reply, ["é"]),
  mina("with Java's strings", "sync=true", reply, ["a\nb", "é€"]),
  mina("with a connection for each message", "textline=true&disconnect=true", reply, ["a", "b"]),
  mina("with a late reply", "textline=true&timeout=100", "<delay><constant>600</constant></delay>", ["a"]),
];

let templates = 0;

/** `steps(name)` uses the template, whose own steps are `inside`. */
function kamelet(id, parameters, inside, steps, more = {}) {
  const name = `template${templates++}`;
  const { from = "kamelet:source", beside = [] } = more;
  const yaml = [
    { routeTemplate: { id: name, parameters, from: { uri: from, steps: inside } } },
    ...beside,
    { from: { uri: more.entrance?.(name) ?? "direct:in", steps: steps(name) } },
  ];
  return { id: `kamelet: ${id}`, yaml: JSON.stringify(yaml), send: [{ body: "a" }], fails: false, ...more };
}

const append = (text) => ({ setBody: { simple: `\${body}${text}` } });
const WORD = [{ name: "word", defaultValue: "tea" }];
const calling = (query) => (name) => [{ to: `kamelet:${name}${query}` }, append("!")];
const failing = { throwException: { exceptionType: "java.lang.IllegalStateException", message: "no" } };

const KAMELET_CASES = [
  kamelet("a parameter", WORD, [append(" {{word}}")], calling("?word=jam")),
  kamelet("a default", WORD, [append(" {{word}}")], calling("")),
  kamelet("a parameter that is missing", [{ name: "word" }], [append(" {{word}}")], calling(""), { fails: true }),
  kamelet("a parameter that is encoded", WORD, [append(" {{word}}")], calling("?word=RAW(a+b)")),
  kamelet("a property as a parameter", WORD, [append(" {{word}}")], calling("?word={{token}}x")),
  kamelet("two uses", WORD, [append(" {{word}}")], (name) => [
    { to: `kamelet:${name}?word=1` },
    { to: `kamelet:${name}?word=2` },
  ]),
  kamelet("headers that it sets", WORD, [{ setHeader: { name: "said", constant: "{{word}}" } }], calling("")),
  kamelet("as a step", WORD, [append(" {{word}}"), { to: "kamelet:sink" }], (name) => [
    { kamelet: { name: `${name}?word=jam` } },
    append("!"),
  ]),
  kamelet("a failure that the caller catches", WORD, [failing], (name) => [
    {
      doTry: {
        steps: [{ to: `kamelet:${name}` }],
        doCatch: [{ exception: ["java.lang.Exception"], steps: [append(" caught")] }],
      },
    },
  ]),
  kamelet("as a source", WORD, [append(" {{word}}"), { to: "kamelet:sink" }], () => [append("!"), { to: "mock:out" }], {
    from: "direct:in",
    entrance: (name) => `kamelet:${name}?word=jam`,
  }),
];

const ORDER = JSON.stringify({
  id: 7,
  name: "Zoë",
  paid: false,
  note: null,
  lines: [
    { sku: "tea", n: 2, price: 1.5 },
    { sku: "jam", n: 1, price: 3.25 },
  ],
});
const order = { body: ORDER, headers: { who: "Ada" } };
const jq = (filter, options) => language("jq", filter, options);
/** Camel indents JSON, and we do not. */
const COMPACT = setBody("${body}!") + setBody("${body.replaceAll('\\s', '')}");
const jqValue = (filter, options, more, after = COMPACT) =>
  flow(
    `jq ${filter} ${JSON.stringify(options ?? "")}`,
    setProperty("p", "9") + block("setBody", jq(filter, options)) + after,
    [order],
    more,
  );

const JQ_CASES = [
  ...[
    ".id",
    ".paid",
    ".lines[0]",
    "[.lines[].sku]",
    ".lines | map(.n * .price) | add",
    '{who: header("who"), p: property("p")}',
  ].map((filter) => jqValue(filter)),
  ...['header("none"; "else")', ".name", '"\\(.name) x\\(.id)"'].map((filter) =>
    jqValue(filter, { resultType: "java.lang.String" }, {}, ""),
  ),
  jqValue(".name"),
  jqValue(".lines", undefined, { differs: "An object or a list from `jq`" }, setBody("${body}!")),
  jqValue(".id", { resultType: "java.lang.Integer" }),
  jqValue(".lines[].n"),
  jqValue(".lines[", undefined, { fails: true }),
  jqValue(".name + 1", undefined, { fails: true }),
  ...[
    ".id > 5",
    ".paid",
    ".note",
    ".missing",
    ".name",
    ".id",
    ".lines",
    '"true"',
    '.lines[] | .sku == "jam"',
    ".lines[] | false",
    "empty",
  ].map((filter) => flow(`jq as a predicate: ${filter}`, block("filter", jq(filter), setBody("yes")), [order])),
  ...[".lines", ".lines[]"].map((filter) =>
    flow(`jq splits ${filter}`, block("split", jq(filter), COMPACT, mock()), [order]),
  ),
  flow("jq on a header", block("setBody", jq(".a", { source: "header:json" })), [
    { body: "", headers: { json: '{"a":1}' } },
  ]),
];

const jsonata = (expression, more) =>
  flow(`jsonata: ${expression}`, to("jsonata:file:in/a.jsonata?inputType=JsonString&outputType=JsonString"), [order], {
    files: { "in/a.jsonata": expression },
    ...more,
  });

const JSONATA_CASES = [
  ...[
    "name",
    "lines.sku",
    "lines[n > 1]",
    "$sum(lines.(n * price))",
    '{"who": $uppercase(name), "none": missing, "note": note}',
  ].map((each) => jsonata(each)),
  ...["lines{sku: n}", "lines^(sku).sku", "$count(lines) / 4", 'paid ? "yes" : "no"', "missing"].map((each) =>
    jsonata(each),
  ),
  jsonata("name + 1", { fails: true }),
  jsonata("lines[", { fails: true }),
];

const ADMISSION = [
  "MSH|^~\\&|LAB^1.2^ISO|NORTH|HIS|SOUTH|20260304120000||ADT^A01^ADT_A01|M\\T\\1|P|2.5.1",
  "EVN|A01|20260304120000",
  'PID|1||12345^^^H&1.2&ISO~678^^^S||O\\S\\Neil^Zoë||19700101|F|||""',
  "PV1|1|I",
  "OBX|1|TX|A||one\\.br\\two \\E\\ \\F\\",
  "OBX|2|NM|B||7.5",
  "ZZ1|own^field",
  "",
].join("\r");
const inVersion = (version) => `MSH|^~\\&|LAB|NORTH|HIS|SOUTH|20260304||ADT^A04|7|T|${version}\rPID|1||5\r`;
const terser = (path) => language("hl7terser", path);
const read = "<unmarshal><hl7/></unmarshal>";
const write = '<marshal><hl7/></marshal><convertBodyTo type="java.lang.String"/>';
const hl7 = (id, steps, messages = [ADMISSION], more = {}) =>
  flow(`hl7 ${id}`, steps, messages, { unshared: ["CamelHL7Context"], ...more });
const into = (paths) => paths.map((path, index) => `<setHeader name="h${index}">${terser(path)}</setHeader>`).join("");
const ACK = "<transform><ref>AckExpression</ref></transform>";
/** All of an acknowledgement but its time and its own number. */
const ACK_FIELDS =
  into(
    "MSH-3 MSH-3-2 MSH-4 MSH-5 MSH-6 MSH-9-1 MSH-9-2 MSH-9-3 MSH-11 MSH-12 MSA-1 MSA-2 MSA-3 ERR-1-4-1 ERR-1-4-2 ERR-1-4-5 ERR-3-1 ERR-3-2 ERR-3-3 ERR-3-9 ERR-4".split(
      " ",
    ),
  ) + setBody("done");
const mllp = (port) => `netty:${port}?decoders=#HL7MLLPNettyDecoderFactory&encoders=#HL7MLLPNettyEncoderFactory`;

const HL7_CASES = [
  hl7("there and back", read + write, [ADMISSION, inVersion("2.3"), ADMISSION.replaceAll("\r", "\r\n")]),
  hl7("with other delimiters", read + into(["PID-3-2"]) + write, [
    "MSH#$*!@#A#B#C#D#2026##ADT$A01#1#P#2.5.1\rPID#1##a$b!S!^c\r",
  ]),
  hl7("in the charset of MSH-18", setHeader("CamelCharsetName", "ISO-8859-1") + read + write, [
    ADMISSION.replace("2.5.1", "2.5.1||||||8859/1"),
  ]),
  hl7(
    "paths",
    read +
      into(
        "MSH-1 MSH-2 MSH-3-2 MSH-10 /PID-3 /.PID-3(1) PID-3-4-2 PID-3(2) PID-5 PID-5-2 PID-11 PID-30 OBX-5 OBX(1)-5 /.OBX(2)-5 ZZ1-1-2 AL1-3".split(
          " ",
        ),
      ) +
      setBody("done"),
  ),
  hl7("a path into text", into(["PID-5-2"])),
  hl7("a path as a predicate", block("filter", terser("PID-30"), mock()) + block("filter", terser("PID-8"), mock())),
  hl7("a path with no field", into(["PID"]), undefined, { fails: true }),
  ...["hello", "", inVersion("9"), inVersion(""), inVersion("2.5.1").replace("20260304", "4 March")].map((message) =>
    hl7(`refuses ${JSON.stringify(message)}`, read, [message], { fails: true }),
  ),
  hl7("a bad time, unchecked", '<unmarshal><hl7 validate="false"/></unmarshal>' + setBody("done"), [
    inVersion("2.5.1").replace("20260304", "4 March"),
  ]),
  hl7("a field of the wrong type", read + write, [ADMISSION.replace("19700101", "old")], {
    differs: "`validate` of `hl7`",
  }),
  hl7("an acknowledgement", read + ACK + ACK_FIELDS, [ADMISSION, inVersion("2.3")]),
  hl7(
    "an acknowledgement of a failure",
    block(
      "doTry",
      read,
      raise().replace("${body}", "a|b"),
      block("doCatch", block("exception", "java.lang.Exception"), ACK),
    ) + ACK_FIELDS,
    [ADMISSION, inVersion("2.3")],
  ),
  overTcp("hl7 over netty:", mllp, setBody("${body}NTE|1\r"), [ADMISSION, "a\nb"]),
  overTcp("hl7 over mina:", (port) => `mina:${port}?codec=#HL7MLLPCodec`, setBody("${body}NTE|1\r"), [ADMISSION]),
];

export const FURTHER_CASES = [...MINA_CASES, ...KAMELET_CASES, ...JQ_CASES, ...JSONATA_CASES, ...HL7_CASES];
