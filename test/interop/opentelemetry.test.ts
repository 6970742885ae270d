// The real program with the published SDK, which npm fetches, and a receiver on loopback.
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call, post, startBackEnd } from "../support/http.ts";
import { freePort, until } from "../support/index.ts";
import { startReceiver } from "../support/otlp.ts";
import { bareHome, startServer } from "../support/serai.ts";

const CALLER_SPAN = "b7ad6b7169203331";

function newCaller(flags = "01") {
  const traceId = randomBytes(16).toString("hex");
  return { traceId, headers: { traceparent: `00-${traceId}-${CALLER_SPAN}-${flags}` } };
}

/** Each span as the names from the top of its trace down to it. */
function pathsOf(spans) {
  const pathOf = (span) => {
    const parent = spans.find(({ spanId }) => spanId === span.parentSpanId);
    return parent ? `${pathOf(parent)} > ${span.name}` : span.name;
  };
  return spans.map(pathOf).toSorted((first, second) => first.localeCompare(second));
}

const named = (spans, name) => spans.find((span) => span.name === name);

const flows = ({ front, backEnd, closed, mqtt }) => `<routes xmlns="http://camel.apache.org/schema/spring">
  <route id="take">
    <from uri="jetty:${front}/orders/{id}"/>
    <log message="Taking an order"/>
    <removeHeaders pattern="*"/>
    <to uri="jms:queue:orders?exchangePattern=InOnly"/>
  </route>
  <route id="store">
    <from uri="jms:queue:orders"/>
    <transacted/>
    <to uri="sql:insert into orders (item, note) values (:#\${body}, 'literal-secret')"/>
    <to uri="jms:queue:stored"/>
  </route>
  <route id="ship">
    <from uri="jms:queue:stored"/>
    <to uri="${backEnd}/ship?key=query-secret"/>
  </route>
  <route id="statement"><from uri="jetty:${front}/sql"/><to uri="jdbc:shop"/><setBody><constant>ok</constant></setBody></route>
  <route id="stream">
    <from uri="jetty:${front}/stream"/>
    <to uri="sql:select n from generate_series(1, 5) n?outputType=StreamList&amp;fetchSize=2"/>
    <split><simple>\${body}</simple><to uri="direct:part"/></split>
    <setBody><constant>ok</constant></setBody>
  </route>
  <route id="ask"><from uri="jetty:${front}/ask"/><to uri="jms:queue:questions"/></route>
  <route id="answer"><from uri="jms:queue:questions"/><setBody><constant>answer</constant></setBody></route>
  <route id="split">
    <from uri="jetty:${front}/split"/>
    <split><tokenize token=","/><to uri="direct:part"/></split>
  </route>
  <route id="part"><from uri="direct:part"/><setHeader name="seen"><constant>yes</constant></setHeader></route>
  <route id="gather">
    <from uri="jetty:${front}/gather"/>
    <aggregate aggregationStrategy="#class:org.apache.camel.processor.aggregate.UseLatestAggregationStrategy" completionSize="2">
      <correlationExpression><header>group</header></correlationExpression>
      <to uri="direct:part"/>
    </aggregate>
  </route>
  <route id="hand"><from uri="jetty:${front}/hand"/><removeHeaders pattern="*"/><to uri="seda:later?exchangePattern=InOnly"/></route>
  <route id="later"><from uri="seda:later"/><to uri="${closed}/later"/></route>
  <route id="fail"><from uri="jetty:${front}/fail"/><to uri="${backEnd}/missing"/></route>
  <route id="publish"><from uri="jetty:${front}/publish"/><to uri="paho-mqtt5:lamps/1?brokerUrl=${mqtt}"/></route>
  <route id="lamps"><from uri="paho-mqtt5:lamps/+?brokerUrl=${mqtt}"/><log message="A lamp"/></route>
</routes>`;

const proxy = (backEnd) => `<proxy xmlns="http://ws.apache.org/ns/synapse" name="Quote" transports="http">
  <target><endpoint><address uri="${backEnd}/quote"/></endpoint></target>
</proxy>`;

/** A bundle with a copy of the API of its own, which takes its tracer while it is loaded, as libraries do. */
const instrumented = (front, name, range) => ({
  [`deploy/${name}/package.json`]: JSON.stringify({
    name,
    version: "1.0.0",
    type: "module",
    bundle: { activator: "./index.ts" },
    dependencies: { "@opentelemetry/api": range },
  }),
  [`deploy/${name}/index.ts`]: `import { trace } from "@opentelemetry/api";
    import { from } from "caravanserai/routes";
    const tracer = trace.getTracer("pricing");
    let log;
    export const start = (ctx) => { log = ctx.log; };
    const price = () => tracer.startActiveSpan("price", async (span) => {
      await new Promise((resolve) => setTimeout(resolve, 1));
      log.info("Priced");
      span.end();
      return "priced";
    });
    export const routes = [from("jetty:${front}/${name}").routeId("${name}").process(price).setBody(price)];`,
});

describe("the feature opentelemetry", () => {
  let receiver, backEnd, lateBackEnd, latePort, front, synapse, home, server;

  const boot = async (env = {}) => {
    const usual = { OTEL_EXPORTER_OTLP_PROTOCOL: "http/json", OTEL_BSP_SCHEDULE_DELAY: "20" };
    server = await startServer(home, [], { env: { ...receiver.env, ...usual, ...env }, readyWithinMs: 150_000 });
  };
  const reboot = async (env) => {
    await server.stop();
    receiver.requests.length = 0;
    receiver.spans.length = 0;
    await boot(env);
  };
  const logged = (text) =>
    readFileSync(join(home, "data/log/serai.log"), "utf8")
      .split("\n")
      .filter((line) => line.includes(text));
  const send = async (path, body, caller = newCaller()) => {
    await post(`${front}${path}`, "text/plain", body, caller.headers);
    return caller.traceId;
  };

  before(async () => {
    receiver = await startReceiver();
    backEnd = await startBackEnd({ answer: ({ url }) => ({ status: url === "/missing" ? 404 : 200, body: "ok" }) });
    front = `http://127.0.0.1:${await freePort()}`;
    latePort = await freePort();
    const synapsePort = await freePort();
    const mqttPort = await freePort();
    synapse = `http://127.0.0.1:${synapsePort}`;
    home = bareHome({
      "etc/features.cfg": "featuresBoot = opentelemetry, broker-mqtt, synapse\n",
      "etc/activemq-broker.xml": `<broker xmlns="http://activemq.apache.org/schema/core"><transportConnectors>
        <transportConnector name="mqtt" uri="mqtt://127.0.0.1:${mqttPort}"/></transportConnectors></broker>`,
      "etc/synapse.cfg": `port = ${synapsePort}\n`,
      "etc/datasource-shop.cfg": "url = pglite:data/shop\n",
      "deploy/quote.xml": proxy(backEnd.url),
      "deploy/flows.xml": flows({
        front,
        backEnd: backEnd.url,
        closed: `http://127.0.0.1:${latePort}`,
        mqtt: `tcp://127.0.0.1:${mqttPort}`,
      }),
      ...instrumented(front, "old-api", "1.4.1"),
      ...instrumented(front, "new-api", "~1.10.0"),
    });
    await boot({ OTEL_SERVICE_NAME: "shop", OTEL_RESOURCE_ATTRIBUTES: "team=orders" });
    await send("/sql", "create table orders (item text, note text)");
  });
  after(async () => {
    await server?.stop();
    await Promise.all([receiver?.stop(), backEnd?.stop(), lateBackEnd?.stop()]);
  });

  it("follows an order from HTTP through a queue, SQL and the outbox to a back end", async () => {
    const traceId = await send("/orders/7?card=query-secret", "body-secret");
    const spans = await receiver.trace(traceId, 10);
    const store = "POST /orders/{id} > route take > send orders > process orders > route store";
    expect(pathsOf(spans)).to.include.members([
      `${store} > INSERT orders`,
      `${store} > send stored > process stored > route ship > POST`,
    ]);
    expect(spans).to.have.length(10);
    const served = named(spans, "POST /orders/{id}");
    expect(served).to.include({ kind: "server", parentSpanId: CALLER_SPAN, failed: false });
    expect(served.resource).to.include({ "service.name": "shop", team: "orders" });
    expect(served.attributes).to.include({
      "http.request.method": "POST",
      "http.route": "/orders/{id}",
      "http.response.status_code": 200,
      "url.scheme": "http",
      "url.path": "/orders/7",
      "url.query": "card=REDACTED",
    });
    const processed = named(spans, "process orders");
    expect([named(spans, "send orders").kind, processed.kind]).to.eql(["producer", "consumer"]);
    expect(processed.links.map(({ spanId }) => spanId)).to.eql([processed.parentSpanId]);
    expect(processed.attributes).to.include({
      "messaging.system": "activemq",
      "messaging.operation.name": "process",
      "messaging.destination.name": "orders",
    });
    expect(named(spans, "INSERT orders").attributes).to.include({
      "db.system.name": "postgresql",
      "db.query.text": "insert into orders (item, note) values (?, ?)",
    });
    const called = named(spans, "POST");
    expect(called.attributes).to.include({ "url.full": `${backEnd.url}/ship?key=REDACTED` });
    expect(backEnd.requests.at(-1).headers.traceparent).to.equal(`00-${traceId}-${called.spanId}-01`);
    expect(logged(traceId)).to.have.length(1);
    expect(logged(traceId)[0]).to.include("Taking an order").and.include(named(spans, "route take").spanId);
    expect(JSON.stringify(receiver.spans)).not.to.include("secret");
  });

  it("shows a statement only without its literals, and a failure without its text", async () => {
    const statements = [
      [
        "select 'it''s secret', 42.5e3, $a$secret$a$ from orders -- secret",
        "SELECT orders",
        "select ?, ?, ? from orders",
      ],
      ["select extract(year from now())", "SELECT", "select extract(year from now())"],
      [String.raw`select E'\'', 'secret' from orders`, "SELECT", undefined],
      ["select 'secret from orders", "SELECT", undefined],
      ["a secret order", "postgresql", undefined],
    ];
    for (const [sql, name, text] of statements) {
      const span = named(await receiver.trace(await send("/sql", sql), 3), name);
      expect(span.attributes["db.query.text"], sql).to.equal(text);
    }
    const failure = named(receiver.spans, "postgresql");
    expect([failure.failed, failure.attributes["db.response.status_code"]]).to.eql([true, "42601"]);
    expect(JSON.stringify(receiver.spans)).not.to.include("secret");
  });

  it("marks a failed call, its route and its request, and logs the failure under the trace's id", async () => {
    const traceId = await send("/fail", "order");
    const spans = await receiver.trace(traceId, 3);
    expect(spans.map(({ name, failed, attributes }) => [name, failed, attributes["error.type"]])).to.have.deep.members([
      ["POST", true, "404"],
      ["route fail", true, "HttpOperationFailedException"],
      ["POST /fail", true, "500"],
    ]);
    expect(logged(traceId).join()).to.include("Route fail failed");
  });

  it("keeps the parts of a split in the trace, and caps those of a large one", async () => {
    const few = await receiver.trace(await send("/split", "a,b"), 4);
    expect(pathsOf(few).slice(2)).to.eql(Array(2).fill("POST /split > route split > route part"));
    const many = await receiver.trace(await send("/split", Array(1500).fill("a").join()), 1000);
    expect(many).to.have.length(1000);
    expect(named(many, "POST /split").attributes).to.include({ "camel.spans.omitted": 502 });
  });

  it("reads every row of a stream under one span", async () => {
    const spans = await receiver.trace(await send("/stream", ""), 8);
    expect(spans.map(({ name }) => name).slice(0, 6)).to.eql([
      "SELECT generate_series",
      ...Array(5).fill("route part"),
    ]);
  });

  it("traces a request over a queue, and leaves no trace header on the reply", async () => {
    const { text, headers } = await post(`${front}/ask`, "text/plain", "question");
    expect([text, headers.traceparent]).to.eql(["answer", undefined]);
    await until(() => named(receiver.spans, "POST /ask"));
    const spans = await receiver.trace(named(receiver.spans, "POST /ask").traceId, 5);
    expect(pathsOf(spans).at(-1)).to.equal("POST /ask > route ask > send questions > process questions > route answer");
  });

  it("traces MQTT 5, and a Synapse proxy", async () => {
    const published = await receiver.trace(await send("/publish", "on"), 5);
    expect(pathsOf(published)).to.include(
      "POST /publish > route publish > send lamps/1 > process lamps/+ > route lamps",
    );
    const { traceId, headers } = newCaller();
    await post(`${synapse}/services/Quote`, "application/xml", "<quote/>", headers);
    const proxied = await receiver.trace(traceId, 3);
    expect(pathsOf(proxied).at(-1)).to.match(/^POST \/services\/Quote\/\* > route .* > POST$/);
  });

  for (const name of ["old-api", "new-api"]) {
    it(`takes in the spans and log entries of the bundle ${name}`, async () => {
      const traceId = await send(`/${name}`, "order");
      const spans = await receiver.trace(traceId, 4);
      expect(pathsOf(spans).slice(2)).to.eql(Array(2).fill(`POST /${name} > route ${name} > price`));
      expect(logged(named(spans, "price").spanId).join()).to.include("Priced");
    });
  }

  it("records nothing of a trace that the caller has not sampled, and still passes it on", async () => {
    const unsampled = await send("/orders/8", "order", newCaller("00"));
    await send("/new-api", "order", { headers: { traceparent: `00-${unsampled}-${CALLER_SPAN}-00` } });
    await receiver.trace(await send("/orders/9", "order"), 10);
    expect(backEnd.requests.at(-2).headers.traceparent).to.match(new RegExp(`^00-${unsampled}-\\w{16}-00$`));
    expect(receiver.spans.filter(({ traceId }) => traceId === unsampled)).to.eql([]);
    expect(logged(unsampled)).to.have.length(3);
  });

  it("carries a hand-over and an open group through a restart, and links the group to its members", async () => {
    const first = await send("/gather?group=1", "a");
    const handed = await send("/hand", "order");
    await receiver.trace(handed, 4);
    await server.stop();
    lateBackEnd = await startBackEnd({ port: latePort });
    await boot();
    const second = await send("/gather?group=1", "b");
    const gathered = await receiver.trace(first, 4);
    expect(pathsOf(gathered)).to.include("POST /gather > route gather > aggregate gather > route part");
    expect(named(gathered, "aggregate gather").links.map(({ traceId }) => traceId)).to.eql([first, second]);
    const isDelivered = (span) => span.traceId === handed && span.name === "POST" && !span.failed;
    await until(() => receiver.spans.some(isDelivered));
    expect(pathsOf(await receiver.trace(handed, 6)).at(-1)).to.equal("POST /hand > route hand > route later > POST");
    expect(lateBackEnd.requests.at(-1).headers.traceparent).to.include(handed);
  });

  it("obeys the sampler's and the propagators' variables, and exports what is left at a stop", async () => {
    await reboot({
      OTEL_TRACES_SAMPLER: "parentbased_traceidratio",
      OTEL_TRACES_SAMPLER_ARG: "0.25",
      OTEL_PROPAGATORS: "b3",
      OTEL_BSP_SCHEDULE_DELAY: "600000",
    });
    for (let count = 0; count < 200; count++) await post(`${front}/split`, "text/plain", "a");
    const { traceId } = newCaller();
    await send("/fail", "order", { headers: { b3: `${traceId}-${CALLER_SPAN}-1` } });
    expect(backEnd.requests.at(-1).headers.b3).to.include(traceId);
    await server.stop();
    const count = (name) => receiver.spans.filter((span) => span.name === name).length;
    expect(count("POST /split")).to.be.within(20, 85);
    expect(count("route part")).to.equal(count("POST /split"));
    expect(named(receiver.spans, "POST /fail").traceId).to.equal(traceId);
  });

  it("sends protobuf and only traces by default, and stops when it is uninstalled", async () => {
    await reboot({
      OTEL_TRACES_SAMPLER: "always_on",
      OTEL_EXPORTER_OTLP_PROTOCOL: undefined,
      OTEL_EXPORTER_OTLP_HEADERS: "x-team=orders",
    });
    await send("/split", "a");
    expect((await server.client("features:uninstall opentelemetry")).code).to.equal(0);
    const { url, headers, body } = receiver.requests.at(-1);
    expect(headers).to.include({ "content-type": "application/x-protobuf", "x-team": "orders" });
    expect([url, body.includes("caravanserai")]).to.eql(["/v1/traces", true]);
    const caller = newCaller();
    await send("/fail", "order", caller);
    expect(backEnd.requests.at(-1).headers.traceparent).to.equal(caller.headers.traceparent);
    expect((await server.client("features:install opentelemetry")).code).to.equal(0);
    const { traceId } = caller;
    await send("/fail", "order", caller);
    await until(() => receiver.requests.some((request) => request.body.includes(Buffer.from(traceId, "hex"))));
    expect(receiver.requests.every((request) => request.url === "/v1/traces")).to.equal(true);
  });

  it("refuses a sampler that it does not know, while the routes run", async () => {
    await reboot({ OTEL_TRACES_SAMPLER: "ratio" });
    expect((await server.client("bundle:diag")).stdout).to.include('OTEL_TRACES_SAMPLER names no sampler: "ratio"');
    expect((await call(`${front}/new-api`)).text).to.equal("priced");
  });
});
