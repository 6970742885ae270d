import { expect } from "chai";
import { rejection, temporaryFolder, until } from "../../support/index.ts";
import { route, routesXml, to } from "../../support/route-xml.ts";
import { serai } from "../../support/serai.ts";
import { numbers, routesTs, sorted, useWorkers } from "../../support/workers.ts";

const PAUSE = "const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));";

describe("direct-vm: and vm: between processes", function () {
  this.timeout(60_000);
  const rig = useWorkers();

  it("carries plain data from the main process through two groups and back", async () => {
    const mark = `process((x) => { x.body.pids.push(process.pid); x.properties.set("last", process.pid); x.headers.set("seen", true); })`;
    await rig.box.deploy("end.ts", routesTs(`from("direct-vm:end").${mark}`));
    await rig.box.deploy("pair-middle.ts", routesTs(`from("vm:middle").${mark}.to("direct-vm:end")`));
    await rig.box.deploy(
      "solo-first.ts",
      routesTs(`from("direct-vm:first").${mark}.to("vm:middle?waitForTaskToComplete=Always")`),
    );
    const data = { at: new Date(5), bytes: Buffer.from([0, 255]), big: 2n ** 70n, tags: new Map([["a", [null]]]) };
    const { body, headers } = await rig.box.request("direct-vm:first", { body: { data, pids: [] } });
    expect(body.data).to.deep.equal(data);
    expect(body.pids[0]).to.equal(rig.workers("solo")[0].pid);
    expect(rig.workers("pair").map(({ pid }) => pid)).to.include(body.pids[1]);
    expect(body.pids[2]).to.equal(process.pid);
    expect(headers.seen).to.equal(true);
  });

  it("says what is not plain data, on the way there and back", async () => {
    class Money {
      cents = 1;
    }
    await rig.box.deploy("solo-far.ts", routesTs('from("direct-vm:far").setBody(() => ({ run() {} }))'));
    const there = await rejection(rig.box.request("direct-vm:far", { body: { lines: [{ price: new Money() }] } }));
    expect(there.message).to.include("the body.lines.0.price is an instance of Money");
    const back = await rejection(rig.box.request("direct-vm:far", { body: "a" }));
    expect(back.message).to.include("the body.run is a function");
  });

  it("lets the caller catch a failure by its class", async () => {
    const thrown = '<throwException exceptionType="java.io.FileNotFoundException" message="Gone"/>';
    const caught = `<doTry>${to("direct-vm:far")}<doCatch><exception>java.io.IOException</exception>
      <setBody><simple>caught \${exception.message}</simple></setBody></doCatch></doTry>`;
    await rig.box.deploy("solo-far.xml", routesXml(route("direct-vm:far", thrown)));
    await rig.box.deploy("near.xml", routesXml(route("direct:near", caught)));
    expect((await rig.box.request("direct:near")).body).to.equal("caught Gone");
  });

  it("lets a transaction call a route that only computes, and refuses one that sends", async () => {
    const far = routesXml(
      route("direct-vm:pure", "<setBody><constant>1</constant></setBody>"),
      route("direct-vm:sends", to("jms:out?exchangePattern=InOnly")),
    );
    await rig.box.deploy("solo-far.xml", far);
    await rig.box.deploy("near.xml", routesXml(route("direct:near", '<transacted/><toD uri="direct-vm:${body}"/>')));
    expect((await rig.box.request("direct:near", { body: "pure" })).body).to.equal("1");
    const error = await rejection(rig.box.request("direct:near", { body: "sends" }));
    expect(error.message).to.include("A transaction cannot reach into direct-vm:sends");
    expect(rig.bodies("out")).to.deep.equal([]);
  });

  it("keeps what is sent to vm: until a worker has done it, also what was sent before there was one", async () => {
    await rig.box.deploy("near.xml", routesXml(route("direct:near", '<to uri="vm:far" pattern="InOnly"/>')));
    for (const body of numbers(5)) await rig.box.request("direct:near", { body });
    await rig.box.deploy("pair-far.xml", routesXml(route("vm:far", to("jms:out"))));
    await Promise.all(
      numbers(300)
        .slice(5)
        .map((body) => rig.box.request("direct:near", { body })),
    );
    rig.kill("pair");
    await rig.received("out", 300);
    await rig.running("pair");
    expect(sorted(rig.bodies("out"))).to.deep.equal(numbers(300));
  });

  it("serves work in flight while caller and callee are changed together", async () => {
    const near = (revision) =>
      routesTs(
        `from("jms:in?concurrentConsumers=4").process(() => pause(20)).to("direct-vm:far").to("jms:quote?exchangePattern=InOut").to("jms:out")`,
        `${PAUSE} // ${revision}`,
      );
    const far = (revision) => routesTs('from("direct-vm:far").log(""), from("jms:quote").log("")', `// ${revision}`);
    await rig.box.deploy("solo-far.ts", far(0));
    await rig.box.deploy("near.ts", near(0));
    await rig.sendAll("in", numbers(100));
    const { deploy } = rig.box.container;
    const began = Date.now();
    await Promise.all([deploy.put("near.ts", near(1)), deploy.put("solo-far.ts", far(1))]);
    await rig.box.deploy("solo-far.ts", far(2));
    expect(Date.now() - began, "no drain has waited for its deadline").to.be.below(15_000);
    expect(sorted(await rig.received("out", 100))).to.deep.equal(numbers(100));
  });

  it("parks the message whose call kills the worker, alone", async () => {
    const work = `async (x) => { if (x.text() === "2") process.kill(process.pid, "SIGKILL"); await pause(100); }`;
    await rig.box.deploy("solo-far.ts", routesTs(`from("direct-vm:far").process(${work})`, PAUSE));
    await rig.box.deploy(
      "near.xml",
      routesXml(route("jms:in?concurrentConsumers=3", to("direct-vm:far") + to("jms:out"))),
    );
    await rig.sendAll("in", numbers(6));
    // Telling it from the calls beside it can take eight deaths, and the wait before a restart grows to 5 s.
    await until(() => rig.depth("in") === 0, "an empty queue", 120_000);
    expect(await rig.received("ActiveMQ.DLQ", 1)).to.deep.equal(["2"]);
    expect(sorted(await rig.received("out", 5))).to.deep.equal(["0", "1", "3", "4", "5"]);
  }).timeout(180_000);

  it("takes a command's message to direct: and seda: in a worker, and a dead letter back into its route", async () => {
    const handler = '<errorHandler><deadLetterChannel deadLetterUri="jms:dead?exchangePattern=InOnly"/></errorHandler>';
    const failing = '<throwException exceptionType="java.lang.Exception" message="No"/>';
    const far = (steps) => routesXml(route("direct:far", handler + steps), route("seda:far", to("jms:out")));
    await rig.box.deploy("pair-far.xml", far(failing));
    await rig.box.request("direct:far", { body: "a" });
    await rig.box.request("seda:far?exchangePattern=InOnly", { body: "b" });
    await rig.received("dead", 1);
    await rig.box.deploy("pair-far.xml", far(to("jms:out?exchangePattern=InOnly")));
    await rig.box.exec("parked:replay --all");
    expect(sorted(await rig.received("out", 2))).to.deep.equal(["a", "b"]);
  });

  it("refuses direct: and seda: between processes, whichever comes second", async () => {
    await rig.box.deploy("near.xml", routesXml(route("direct:a", to("seda:b"))));
    const caller = await rejection(rig.box.deploy("solo-caller.xml", routesXml(route("jms:in", to("direct:a")))));
    expect(caller.message).to.include("solo-caller.xml sends to direct:a of near.xml").and.include("direct-vm:a");
    const consumer = await rejection(rig.box.deploy("solo-consumer.xml", routesXml(route("seda:b", to("jms:out")))));
    expect(consumer.message).to.include("near.xml sends to seda:b of solo-consumer.xml");
  });
});

describe("serai check of a home with workers", () => {
  it("names what cannot cross", async () => {
    const home = temporaryFolder({
      "etc/workers.cfg": "heavy.bundles = far-*\n",
      "etc/datasource-orders.cfg": "url = pglite:data/db\n",
      "deploy/near.xml": routesXml(route("seda:shared", to("log:a")), route("direct-vm:open", to("log:b"))),
      "deploy/far-events.xml": routesXml(route("event:*", to("log:a"))),
      "deploy/far-seda.xml": routesXml(route("timer:a", to("seda:shared"))),
      "deploy/far-sql.xml": routesXml(route("timer:a", to("sql:select 1?dataSource=#orders"))),
      "deploy/far-broker.ts": 'import { Broker } from "caravanserai/activemq-broker"; export const needs = { Broker };',
      "deploy/far-fine.xml": routesXml(route("timer:a", to("direct-vm:open"))),
    });
    const { code, stdout } = await serai(["check", "--json", "--home", home]);
    const problems = JSON.parse(stdout).flatMap((file) => file.problems);
    expect(code).to.equal(1);
    expect(problems.map((problem) => problem.code)).to.deep.equal(Array(4).fill("WORKER_CANNOT_CROSS"));
    const messages = problems.map(({ message }) => message).join("\n");
    expect(messages).to.include("it needs the service serai.Broker");
    expect(messages).to.include("event:*").and.include("seda:shared").and.include("The embedded database");
  }).timeout(30_000);
});
