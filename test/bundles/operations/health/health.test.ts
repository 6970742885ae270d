import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { makeCertificate } from "../../../support/certificates.ts";
import { call, routesXml, routeXml, toXml } from "../../../support/http.ts";
import { freePort, rejection, until } from "../../../support/index.ts";

describe("the feature health", () => {
  let box;
  let origin;
  const start = async (features = ["camel-core", "activemq-broker"], file = "health.cfg") => {
    const port = await freePort();
    origin = `http://127.0.0.1:${port}`;
    box = await startContainer({ features: [...features, "health"], etc: { [file]: `port = ${port}\n` } });
  };
  const get = (path) => fetch(origin + path, { headers: { connection: "close" } });
  const ready = async () => {
    const response = await get("/health/ready");
    return [response.status, (await response.json()).faults];
  };
  const metrics = async () => (await get("/metrics")).text();
  const valueOf = (text, series) =>
    Number(
      text
        .split("\n")
        .find((line) => line.startsWith(`${series} `))
        ?.slice(series.length),
    );
  afterEach(() => box.stop());

  it("is ready only while all that should run does, and live throughout", async () => {
    await start();
    expect(await ready()).to.eql([200, []]);
    await rejection(box.deploy("needy.ts", 'export const needs = { db: "example.Db" }; export function start() {}'));
    await rejection(box.deploy("torn.xml", "<routes"));
    const [status, faults] = await ready();
    expect(status).to.equal(503);
    expect(faults.map(({ state }) => state)).to.have.members(["Waiting", "Failure"]);
    expect(JSON.stringify(faults)).to.not.include("example.Db");
    expect(await box.exec("health:check")).to.match(/^Not ready\n[^]*needy.*example\.Db/);
    expect(valueOf(await metrics(), "serai_ready")).to.equal(0);
    expect((await get("/health/live")).status).to.equal(200);
    await box.undeploy("torn.xml");
    await box.exec("bundle:stop needy");
    expect(await ready()).to.eql([200, []]);
  });

  it("is not ready while a boot feature is missing, until it comes or is no longer asked for", async () => {
    await start([]);
    const boot = (featuresBoot) => box.container.config.set("features", { featuresBoot });
    const becomes = (status) => until(async () => (await ready())[0] === status);
    await boot("health, shop");
    await becomes(503);
    expect((await ready())[1]).to.eql([{ name: "etc/features.cfg", state: "Failure" }]);
    expect(await box.exec("bundle:diag")).to.match(/etc\/features\.cfg[^]*no feature shop/);
    await box.deploy(
      "shop.xml",
      '<features name="shop"><feature name="shop" version="1.0.0" install="auto"/></features>',
    );
    expect([await ready(), await box.exec("bundle:diag")]).to.eql([[200, []], ""]);
    await boot("health, camel-sequel");
    await becomes(503);
    await boot("health");
    await becomes(200);
  });

  it("stays ready through a refused update, but not through an outage", async () => {
    await start([]);
    await box.deploy(
      "link.ts",
      'export function start(ctx) { ctx.services.register("example.Link", (reason) => ctx.setCondition("link", reason)); }',
    );
    await rejection(box.deploy("link.ts", "export function ("));
    expect(await ready()).to.eql([200, []]);
    expect(valueOf(await metrics(), "serai_deploy_files_not_running")).to.equal(1);
    box.container.services.get("example.Link")("It is down.");
    expect(await ready()).to.eql([503, [{ name: "link", state: "Outage" }]]);
    box.container.services.get("example.Link")(undefined);
    expect(await ready()).to.eql([200, []]);
  });

  it("counts routes, queues, bundles and the event loop's delay", async () => {
    await start();
    await box.deploy(
      "orders.xml",
      routesXml(
        routeXml("direct:in", `<delay><constant>20</constant></delay>${toXml("direct:store")}`, "in"),
        routeXml(
          "direct:store",
          `<validate><simple>\${body} != 'bad'</simple></validate><setExchangePattern pattern="InOnly"/>${toXml("jms:queue:orders")}`,
          "store",
        ),
      ),
    );
    for (const body of ["a", "b"]) await box.request("direct:in", { body });
    await rejection(box.request("direct:in", { body: "bad" }));
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
    await until(async () => valueOf(await metrics(), "nodejs_eventloop_lag_max_seconds") > 0.1);
    const response = await get("/metrics");
    const text = await response.text();
    expect(response.headers.get("content-type")).to.match(/^text\/plain; version=0\.0\.4/);
    expect(text).to.match(/^# TYPE serai_route_exchanges_total counter$/m);
    expect(text).to.match(/^serai_route_exchanges_total\{bundle="orders.*route="store"\} 3$/m);
    expect(text).to.match(/^serai_route_failed_total\{.*route="in"\} 1$/m);
    const series = [
      "serai_exchanges_total",
      "serai_exchanges_failed_total",
      'serai_queue_messages{queue="orders"}',
      'serai_bundles{state="Failure"}',
    ];
    expect(series.map((name) => valueOf(text, name))).to.eql([3, 1, 2, 0]);
    expect(valueOf(text, "serai_exchange_seconds_total")).to.be.above(0.05);
    const history = await until(async () => {
      const moments = JSON.parse(await box.exec("metrics:history --json"));
      return moments.at(-1).queued === 2 && moments;
    });
    expect(history.find(({ perSecond }) => perSecond > 0).latencyMs).to.be.above(15);
    expect(history.at(-1).residentBytes).to.be.above(history.at(-1).heapBytes);
  });

  it("serves a bundle's own metrics with their labels as text, and leaves a faulty source out", async () => {
    await start([]);
    const source = (name) => `import { MetricSource, metricsOf } from "caravanserai";
      export function start(ctx) {
        ctx.services.register(MetricSource, { collect: () => metricsOf(['a"}\\nb 1'], (shop) => ({ shop }), { "${name}": ["Orders.", () => 7] }) });
      }`;
    await box.deploy("good.ts", source("orders_total"));
    await box.deploy("bad.ts", source("my orders"));
    expect(await metrics())
      .to.include('\norders_total{shop="a\\"}\\nb 1"} 7\n')
      .and.not.include("my orders");
    expect(JSON.parse(await box.exec("metrics:list --json orders"))).to.eql([
      { name: "orders_total", labels: { shop: 'a"}\nb 1' }, value: 7 },
    ]);
    expect(await box.exec("bundle:diag")).to.include('Metrics of bad are left out: "my orders" cannot name a metric');
  });

  it("shares the console's port as that comes, turns to TLS and goes", async () => {
    await start([], "webconsole.cfg");
    await box.exec("feature:install webconsole");
    await until(async () => (await get("/health/ready")).status === 200);
    expect((await get("/")).headers.get("content-type")).to.include("html");
    const { pem, cert } = makeCertificate();
    await box.container.config.set("webconsole", { certificate: pem });
    await until(
      async () =>
        (await call(`${origin.replace("http://127.0.0.1", "https://localhost")}/health/ready`, { ca: cert, family: 4 }))
          .status === 200,
    );
    await box.exec("feature:uninstall webconsole");
    await until(async () => (await get("/health/ready")).status === 200);
  });

  it("takes the console's configured port without a console, follows an edit, and moves to an address of its own", async () => {
    await start([], "webconsole.cfg");
    expect(await ready()).to.eql([200, []]);
    const first = origin;
    const second = await freePort();
    const third = await freePort();
    await box.container.config.set("webconsole", { port: String(second) });
    origin = `http://127.0.0.1:${second}`;
    expect(await ready()).to.eql([200, []]);
    await until(() =>
      fetch(`${first}/health/live`).then(
        () => false,
        () => true,
      ),
    );
    const { pem, cert } = makeCertificate();
    expect((await rejection(box.container.config.set("health", { certificate: pem }))).message).to.include(
      'need a "port"',
    );
    await box.container.config.set("health", { port: String(third), certificate: pem });
    expect((await call(`https://localhost:${third}/health/ready`, { ca: cert, family: 4 })).status).to.equal(200);
  });
});
