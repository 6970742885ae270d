// Components that need a database, a broker or a port.
import { block, element, flow, mock, route, setBody, setHeader, to } from "./writing.ts";

const sql = (statement, options = "") => to(`sql:${statement}?dataSource=#db${options}`);
const ROWS = "select * from (values (1, 'Ann', true), (2, null, false)) as t (id, name, paid)";
const jdbc = (options = "") => to(`jdbc:db${options}`);
const keeping = (excludePattern) => element("removeHeaders", { pattern: "*", excludePattern });
const asText = element("convertBodyTo", { type: "String" });
const table = (name) => sql(`create table if not exists ${name} (id int, name text)`);

const databases = [
  ...["", "&outputHeader=rows"].map((options) => flow(`sql select ${options}`, sql(ROWS, options))),
  ...["select 7", `${ROWS} where id = 1`, `${ROWS} where id = 9`].map((statement) =>
    flow(`sql one of ${statement}`, sql(statement, "&outputType=SelectOne")),
  ),
  flow("sql one of several rows", sql(ROWS, "&outputType=SelectOne"), ["a"], { fails: true }),
  flow("sql with a header", sql(`${ROWS} where id = :#id`), [{ body: "a", headers: { id: 2 } }]),
  flow("sql with a map before a header", sql(`${ROWS} where id = :#id`), [{ body: { id: 1 }, headers: { id: 2 } }]),
  flow("sql with an expression", sql(`${ROWS} where name = :#\${body}`), ["Ann", "x' or '1'='1"]),
  flow("sql with a list", sql(`${ROWS} where id in (:#in:ids)`), [{ body: "a", headers: { ids: [2, 3] } }]),
  flow("sql with positions", sql(`${ROWS} where id = # and name = #`), [[1, "Ann"]]),
  flow("sql with a missing parameter", sql(`${ROWS} where id = :#id`), ["a"], { fails: true }),
  flow(
    "sql insert and update",
    [
      table("one"),
      keeping("none"),
      sql("insert into one values (:#id, :#name)"),
      mock(),
      sql("update one set name = 'x'"),
    ],
    [{ body: { id: 1, name: "é" } }, { body: { id: 2, name: null } }],
  ),
  flow(
    "sql in a batch",
    [
      table("many"),
      keeping("none"),
      sql("insert into many values (:#id, :#name)", "&batch=true"),
      mock(),
      sql("select * from many order by id"),
    ],
    [
      [
        { id: 1, name: "a" },
        { id: 2, name: "b" },
      ],
    ],
  ),
  flow("jdbc select", [jdbc(), keeping("CamelJdbcRowCount")], [ROWS]),
  flow("jdbc with readSize", [jdbc("?readSize=1"), keeping("CamelJdbcRowCount")], [ROWS]),
  flow(
    "jdbc with parameters",
    [jdbc("?useHeadersAsParameters=true"), keeping("CamelJdbcRowCount")],
    [{ body: `${ROWS} where id = :?id`, headers: { id: 1 } }],
  ),
  flow("jdbc update", [table("plain"), keeping("none"), jdbc()], ["insert into plain values (1, 'a'), (2, 'b')"]),
];

const ORDER = { body: "order", headers: { tier: "gold", n: 7, paid: true, "a.b": "dotted" } };
const queued = (id, sending, receiving, messages, count = messages.length) => {
  const queue = `activemq:{{side}}.${id.replaceAll(" ", ".")}`;
  return flow(`jms ${id}`, element("to", { uri: queue + sending, pattern: "InOnly" }) + keeping("none"), messages, {
    routes: route(
      queue + receiving,
      setHeader("seen", "${header.JMSPriority} ${header.JMSCorrelationID} ${header.JMSType} ${header.JMSRedelivered}") +
        element("removeHeaders", { pattern: "JMS.*|CamelMessageTimestamp" }) +
        mock(),
    ),
    awaited: { out: count },
  });
};
const brokers = [
  queued("text and headers", "", "", [ORDER]),
  queued("a map", "", "", [{ body: { id: 1, name: "Ann" } }]),
  queued("its own headers", "", "", [{ body: "a", headers: { JMSCorrelationID: "c", JMSType: "t" } }]),
  queued("a priority", "?explicitQosEnabled=true&priority=7", "", ["a"]),
  queued("a selector", "", "?selector=tier='gold'", ["plain", ORDER], 1),
  flow("jms request and reply", [to("activemq:{{side}}.asked"), keeping("answer")], [ORDER], {
    routes: route("activemq:{{side}}.asked", setHeader("answer", "${header.n}") + setBody("${body}!")),
  }),
];

const served = (id, consumer, steps, call, messages = ["text"]) => {
  const address = `{{own}}/${id.replaceAll(" ", "-")}`;
  return flow(
    `http served ${id}`,
    [to(`http://${address}${call}`), asText, keeping("CamelHttpResponseCode|X-Answer")],
    messages,
    {
      routes: route(`netty-http:http://${address}${consumer}`, asText + steps),
    },
  );
};
const servers = [
  served("a body", "", setHeader("X-Answer", "yes") + setBody("${header.CamelHttpMethod} ${body}"), ""),
  served("a query", "", setBody("${header.a} ${header.CamelHttpQuery}"), "?a=1&b=2", [{ body: null }]),
  served("a prefix", "?matchOnUriPrefix=true", setBody("${header.CamelHttpPath}"), "/7/lines"),
  served(
    "a status",
    "",
    setHeader("Exchange.HTTP_RESPONSE_CODE", "404") + setBody("no"),
    "?throwExceptionOnFailure=false",
  ),
  served("a header", "", block("setBody", block("header", "x-order")), "", [
    { body: "t", headers: { "X-Order": "7" } },
  ]),
];

export const SERVER_CASES = [...databases, ...brokers, ...servers];
