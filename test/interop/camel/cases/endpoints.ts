// Data formats and components.
import { block, constant, element, exception, flow, mock, raise, route, setBody, setHeader, to } from "./writing.ts";

const asText = element("convertBodyTo", { type: "String" });
const marshal = (name, attributes, ...inside) => block("marshal", element(name, attributes, ...inside)) + asText;
const unmarshal = (name, attributes, ...inside) => block("unmarshal", element(name, attributes, ...inside));
const catching = (steps, text) => block("doTry", steps, block("doCatch", exception(), setBody(text)));
const named = (attributes) => JSON.stringify(attributes);

const ROWS = [
  ["a", "b c", ""],
  ['q"q', "x,y", "line\nbreak"],
  [1, 2.5, null],
];
const MAPS = [
  { id: 1, name: "Ann" },
  { id: 2, name: "Bo, Jr" },
];
const csv = [
  ...[
    {},
    { delimiter: ";" },
    { quoteMode: "ALL" },
    { quoteMode: "NON_NUMERIC" },
    { quote: "'" },
    { recordSeparator: "|" },
    { nullString: "NULL" },
    { trailingDelimiter: true },
    { format: "EXCEL" },
    { format: "TDF" },
    { format: "RFC4180" },
  ].map((attributes) =>
    flow(`csv marshal ${named(attributes)}`, marshal("csv", attributes), [ROWS, MAPS, { body: MAPS[0] }]),
  ),
  flow("csv marshal with a header", marshal("csv", { header: "name,id" }), [MAPS]),
  flow("csv marshal skipping the header", marshal("csv", { header: "name,id", skipHeaderRecord: true }), [MAPS]),
  flow("csv marshal of a formula", marshal("csv"), [[["=1+1"]]], { differs: "CSV text that starts like a formula" }),
  ...[
    {},
    { useMaps: true },
    { useOrderedMaps: true },
    { skipHeaderRecord: true, header: "x,y", useMaps: true },
    { trim: true },
    { ignoreSurroundingSpaces: true },
    { nullString: "3" },
    { commentMarker: "#" },
    { captureHeaderRecord: true },
  ].map((attributes) =>
    flow(`csv unmarshal ${named(attributes)}`, unmarshal("csv", attributes), [
      "id,name\r\n1,Ann\r\n",
      'id,name\n2,"Bo, ""J""\nr"\n\n3, Cy \n',
      "id,name\n#4,Di\n5,",
    ]),
  ),
  flow("csv unmarshal with an escape", unmarshal("csv", { escape: "\\" }), ["a\\,b,c\\\\\n"]),
  flow(
    "csv unmarshal lazily",
    [
      unmarshal("csv", { lazyLoad: true }),
      element("split", { streaming: true }, "<simple>${body}</simple>", mock()),
      setBody("done"),
    ],
    ["a,b\nc,d\n"],
  ),
  flow("csv with another delimiter", unmarshal("csv"), ["id;name\n1;Ann\n2;Bo\n"], {
    differs: "CSV with no stated delimiter",
  }),
];

const DOCUMENT = {
  id: 7,
  name: 'é "q" \\ \n \u0001',
  tags: ["a", 1.5, true, null],
  none: null,
  nested: { list: [], map: {} },
};
const json = [
  ...[{}, { include: "NON_NULL" }, { contentTypeHeader: false }].map((attributes) =>
    flow(`json marshal ${named(attributes)}`, marshal("json", attributes), [{ body: DOCUMENT }, [1, [2]], "text", 5]),
  ),
  flow("json unmarshal", unmarshal("json"), [
    JSON.stringify(DOCUMENT),
    "[1,2.5,-3]",
    '"s"',
    "12345678901234567890",
    "null",
    '{"a":1,"a":2}',
    "{",
    "{'a':1}",
  ]),
  flow(
    "json there and back",
    [unmarshal("json"), marshal("json")],
    [JSON.stringify(DOCUMENT), '{"2":1,"1":2}', "[9007199254740993,1.5]"],
  ),
  flow(
    "json into Simple",
    [unmarshal("json"), setBody("${body[id]} ${body[tags][1]} ${body[nested]} ${body.size()}")],
    [JSON.stringify(DOCUMENT)],
  ),
  flow("json, pretty", marshal("json", { prettyPrint: true }), [[1]], { differs: "Pretty printing" }),
  flow("json with a whole fraction", [unmarshal("json"), marshal("json")], ["[1.0]"], {
    differs: "A whole JSON number with a fraction",
  }),
  flow("json with useList", unmarshal("json", { useList: true }), ['[{"a":1}]']),
  flow("json of no body", element("unmarshal", { allowNullBody: true }, block("json")), [{ body: null }]),
];

const SCHEMA =
  '<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema"><xs:element name="n" type="xs:int"/></xs:schema>';
const inMemory = [
  flow("direct with no consumer", catching(to("direct:none?block=false"), "${exception.class.simpleName}")),
  flow("direct that may have no consumer", to("direct:none?block=false&failIfNoConsumers=false")),
  flow("seda with a reply", to("seda:q"), ["a"], {
    routes: route("seda:q", setHeader("h", "1") + setBody("${body}!")),
  }),
  flow("seda with a failure", catching(to("seda:q"), "${exception.message}"), ["a"], {
    routes: route("seda:q", raise()),
  }),
  flow("seda without waiting", to("seda:q?waitForTaskToComplete=Never"), ["a", "b"], {
    routes: route("seda:q", setBody("${body}!") + mock()),
    awaited: { out: 2 },
  }),
  flow("seda with several consumers", to("seda:q?waitForTaskToComplete=Never&multipleConsumers=true"), ["a"], {
    routes: route("seda:q?multipleConsumers=true", mock("one")) + route("seda:q?multipleConsumers=true", mock("two")),
    awaited: { one: 1, two: 1 },
  }),
  flow("seda that times out", catching(to("seda:q?timeout=20"), "${exception.class.simpleName}")),
  flow("seda with no consumer", catching(to("seda:q?failIfNoConsumers=true"), "${exception.class.simpleName}")),
  flow("timer", mock("unused"), [], {
    routes: route(
      "timer:t?delay=0&period=10&repeatCount=2&includeMetadata=true",
      setBody(
        "${exchangeProperty.CamelTimerCounter} ${exchangeProperty.CamelTimerName} ${exchangeProperty.CamelTimerPeriod}",
      ) + mock(),
    ),
    awaited: { out: 2 },
    varying: ["CamelTimerFiredTime", "CamelMessageTimestamp"],
    // Camel 2's name for it.
    unshared: ["firedTime"],
  }),
  flow(
    "validator",
    catching(to("validator:file:in/n.xsd"), "${exception.class.simpleName}"),
    ["<n>1</n>", "<n>x</n>", "<m/>"],
    { files: { "in/n.xsd": SCHEMA } },
  ),
];

// Paths are a row of the differences. The offset is a Java object for resuming a read.
const PATHS = {
  varying: [
    "CamelFileNameProduced",
    "CamelFilePath",
    "CamelFileParent",
    "CamelFileAbsolute",
    "CamelFileAbsolutePath",
    "CamelFileLastModified",
    "CamelMessageTimestamp",
  ],
  unshared: ["CamelFileInitialOffset"],
};
const inFile = (name, body = "text") => ({ body, headers: { CamelFileName: name } });
const reading = (options, count, more) =>
  flow(`file read ${options}`, mock("unused"), [], {
    routes: route(`file:in?initialDelay=0&delay=50&${options}`, asText + mock()),
    files: { "in/b.txt": "bb", "in/a.csv": "é", "in/sub/c.txt": "ccc", "in/.hidden": "h", "in/b.txt.done": "" },
    awaited: { out: count },
    ...PATHS,
    unordered: true,
    ...more,
  });
const files = [
  flow("file write", to("file:out"), [inFile("a.txt", "é"), inFile("sub/b.txt"), inFile("a.txt", "again")], PATHS),
  ...[
    "fileExist=Append",
    "fileExist=Append&appendChars=;",
    "fileExist=Ignore",
    "fileExist=Fail",
    "fileExist=Move&moveExisting=${file:name}.old",
    "fileName=${file:onlyname.noext}-x.${file:ext}",
    "flatten=true",
    "tempPrefix=tmp-",
    "doneFileName=${file:name}.done",
    "charset=ISO-8859-1",
  ].map((options) =>
    flow(`file write ${options}`, to(`file:out?${options}`), [inFile("d/a.txt", "é"), inFile("d/a.txt", "two")], PATHS),
  ),
  flow(
    "file write with an overruling name",
    to("file:out?fileName=fixed.txt"),
    [{ body: "t", headers: { CamelOverruleFileName: "over.txt" } }],
    { ...PATHS, differs: "`CamelOverruleFileName` beside `fileName`" },
  ),
  flow("file write out of the folder", to("file:out"), [inFile("../escaped.txt")], { fails: true }),
  flow("file write, and the path it gives", to("file:out"), [inFile("a.txt")], { differs: "Paths in file headers" }),
  flow("file write of no body", to("file:out?allowNullBody=true"), [inFile("a.txt", null)], PATHS),
  flow("file write to a folder that a placeholder names", to("file:out/{{word}}?fileName={{awkward}}"), ["t"], {
    ...PATHS,
    differs: "A placeholder in an option of a URI",
  }),
  reading("noop=true&exclude=.*done", 2),
  reading("include=.*txt&recursive=true", 2),
  reading("antInclude=**/*.txt&antExclude=sub/**&recursive=true&delete=true", 1),
  reading("doneFileName=${file:name}.done", 1),
  reading("includeExt=csv", 1),
  reading("recursive=true&minDepth=2", 1),
  reading("filterFile=${file:size} > 2&recursive=true", 1),
];

const onlyBody = element("removeHeaders", { pattern: "*", excludePattern: "CamelHttpResponse*" });
const calling = (id, uri, messages, more) =>
  flow(`http ${id}`, [to(`http://{{backEnd}}${uri}`), asText, onlyBody], messages, more);
const http = [
  calling("POST and GET", "/orders", ["text", { body: null }]),
  calling("with a method and a header", "/orders", [
    { body: "t", headers: { CamelHttpMethod: "PUT", "X-Order": "7" } },
  ]),
  calling("with a query", "/orders?a=1&b=%C3%A9", [{ body: null }]),
  calling("with a query and a path from headers", "/orders", [
    { body: null, headers: { CamelHttpQuery: "a=1", CamelHttpPath: "7" } },
  ]),
  calling("with an escaped & in the query", "/orders?b=x%26y", [{ body: null }], { differs: "`%26` in an HTTP query" }),
  flow(
    "http, and the status of a failure",
    [catching(to("http://{{backEnd}}/409"), "${header.CamelHttpResponseCode}")],
    ["a"],
    { differs: "`CamelHttpResponseCode` after a failed call" },
  ),
  calling("with httpMethod", "/orders?httpMethod=DELETE", [{ body: null }]),
  calling(
    "with a password",
    "/?authMethod=Basic&authUsername=ann&authPassword=RAW(a+b&c)&authenticationPreemptive=true",
    ["t"],
  ),
  calling("that may fail", "/404?throwExceptionOnFailure=false", ["t"]),
  calling("with okStatusCodeRange", "/404?okStatusCodeRange=200-404", ["t"]),
  flow("http that fails", [
    catching(
      to("http://{{backEnd}}/409"),
      "${exception.class.simpleName} ${exception.statusCode} ${exception.responseBody}",
    ),
    element("removeHeaders", { pattern: "*" }),
  ]),
  flow("http reply headers", [
    block("setBody", constant("t")),
    to("http://{{backEnd}}/"),
    setBody("${header.X-Echo} ${header.Content-Type}"),
    onlyBody,
  ]),
  calling("with a query and a body", "/orders?a=1", ["t"], { differs: "HTTP methods" }),
];

export const ENDPOINT_CASES = [...csv, ...json, ...inMemory, ...files, ...http];
