import { expect } from "chai";
import { rejection, until } from "../../support/index.ts";
import { route, routesXml, to } from "../../support/route-xml.ts";
import { numbers, routesTs, sorted, useWorkers } from "../../support/workers.ts";

const PAUSE = "const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));";
const TINY_MEMORY = `<destinationPolicy><policyMap><policyEntries>
  <policyEntry queue="narrow" memoryLimit="2kb"/></policyEntries></policyMap></destinationPolicy>`;

describe("queues and topics in workers", function () {
  this.timeout(60_000);
  const rig = useWorkers({ broker: TINY_MEMORY });

  it("moves each message once and in order, through redeploys and the death of its worker", async () => {
    const flow = (revision) => routesXml(route("jms:in", to("jms:out"))) + `<!-- ${revision} -->`;
    await rig.sendAll("in", numbers(800));
    await rig.box.deploy("solo-flow.xml", flow(1));
    await rig.box.deploy("solo-flow.xml", flow(2));
    const more = rig.sendAll("in", numbers(2000).slice(800));
    await until(() => rig.depth("out") > 800);
    rig.kill("solo");
    await more;
    await until(() => rig.depth("in") === 0, "an empty queue");
    expect(await rig.received("out", 2000)).to.deep.equal(numbers(2000));
  });

  it("retries by the broker's policy with later messages behind, and sends nothing of a failed transaction", async () => {
    const step = `(x) => { if (x.text() === "7" || (x.text() === "3" && x.headers.get("JMSXDeliveryCount") < 3)) throw new Error("No such customer"); }`;
    await rig.sendAll("in", numbers(50));
    await rig.box.deploy("solo-flow.ts", routesTs(`from("jms:in?transacted=true").to("jms:out").process(${step})`));
    expect(await rig.received("out", 49)).to.deep.equal(numbers(50).filter((body) => body !== "7"));
    expect((await rig.parked()).map(({ cause }) => cause)).to.deep.equal(["Delivery failed 3 times: No such customer"]);
  });

  it("retries by the endpoint's own policy", async () => {
    const from =
      "jms:in?redeliveryPolicy.maximumRedeliveries=4&redeliveryPolicy.initialRedeliveryDelay=5&redeliveryPolicy.redeliveryDelay=5";
    await rig.box.deploy(
      "solo-flow.xml",
      routesXml(route(from, `${to("jms:out")}<throwException exceptionType="java.lang.Exception" message="No"/>`)),
    );
    await rig.send("in", "a");
    await rig.received("ActiveMQ.DLQ", 1);
    expect(rig.bodies("out")).to.have.length(5);
  });

  it("lets the route see a send that the broker refuses", async () => {
    const steps = `<doTry>${to("jms:out.*")}<doCatch><exception>java.lang.Exception</exception>
      <setBody><simple>\${exception.message}</simple></setBody>${to("jms:out")}</doCatch></doTry>`;
    await rig.box.deploy("solo-flow.xml", routesXml(route("jms:in", steps)));
    await rig.send("in", "a");
    expect((await rig.received("out", 1))[0]).to.include("cannot be sent to the pattern");
  });

  for (const options of ["", "?transacted=true"]) {
    it(`waits at a queue's limit, from jms:in${options}`, async () => {
      const body = "x".repeat(500);
      await rig.box.deploy(
        "solo-flow.xml",
        routesXml(route(`jms:in${options}`, to("jms:narrow?deliveryPersistent=false"))),
      );
      for (const count of [1, 2]) {
        await rig.send("in", body);
        await rig.received("narrow", count);
      }
      await rig.sendAll("in", Array(8).fill(body));
      await until(async () => (await rig.box.exec("bundle:diag solo-flow.xml")).includes("memoryLimit"), "the wait");
      expect(rig.depth("narrow")).to.equal(2);
      await rig.box.deploy("drain.xml", routesXml(route("jms:narrow", to("jms:out"))));
      expect(await rig.received("out", 10)).to.have.length(10);
    });
  }

  it("asks and answers, with temporary and with named reply queues", async () => {
    const ask = (name, options) =>
      route(`jms:${name}`, `<to uri="jms:quote${options}" pattern="InOut"/>${to("jms:out")}`);
    await rig.box.deploy(
      "solo-quote.xml",
      routesXml(route("jms:quote", "<setBody><simple>${body}!</simple></setBody>")),
    );
    await rig.box.deploy(
      "pair-ask.xml",
      routesXml(ask("in", ""), ask("named", "?replyTo=replies&amp;replyToType=Exclusive")),
    );
    await rig.sendAll("in", numbers(10));
    await rig.sendAll("named", numbers(20).slice(10));
    expect(sorted(await rig.received("out", 20))).to.deep.equal(numbers(20).map((body) => `${body}!`));
  });

  it("shares a queue out, and keeps the order of each message group through failures", async () => {
    const work = `async (x) => { await pause(Math.random() * 3); x.headers.set("pid", process.pid);
      if (x.text() % 37 === 36 && x.headers.get("JMSXDeliveryCount") === 1) throw new Error("Once"); }`;
    await rig.box.deploy(
      "pair-flow.ts",
      routesTs(`from("jms:in?concurrentConsumers=3").process(${work}).to("jms:out")`, PAUSE),
    );
    await Promise.all(numbers(300).map((body) => rig.send("in", body, { JMSXGroupID: `g${body % 10}` })));
    const bodies = await rig.received("out", 300);
    for (let group = 0; group < 10; group++) {
      const inGroup = (body) => body % 10 === group;
      expect(bodies.filter(inGroup)).to.deep.equal(numbers(300).filter(inGroup));
    }
    expect(new Set(rig.messages("out").map(({ properties }) => properties.get("pid"))).size).to.equal(2);
  });

  it("gives a topic's route each message once, also while its worker is replaced or it moves", async () => {
    const durable = "jms:topic:news?durableSubscriptionName=mine&clientId=shop";
    await rig.box.deploy(
      "pair-flow.xml",
      routesXml(route("jms:topic:news", to("jms:out")), route(durable, to("jms:kept?clientId=shop"))),
    );
    await rig.sendAll("topic:news", numbers(10));
    await rig.received("out", 10);
    await rig.received("kept", 10);
    rig.kill("pair");
    await rig.sendAll("topic:news", numbers(20).slice(10));
    await rig.received("out", 20);
    let sent = 20;
    const place = (bundles) => `config:property-set -p workers solo.bundles "${bundles}"`;
    await rig.box.deploy("roaming.xml", routesXml(route("jms:topic:news", to("jms:roamed"))));
    for (const line of ["worker:restart pair", place("solo-*, roaming.xml"), place("solo-*")]) {
      const change = { over: false };
      const changing = rig.box.exec(line).finally(() => Object.assign(change, { over: true }));
      while (!change.over) await rig.send("topic:news", String(sent++));
      await changing;
    }
    expect(await rig.received("out", sent)).to.deep.equal(numbers(sent));
    expect(await rig.received("kept", sent)).to.deep.equal(numbers(sent));
    expect(await rig.received("roamed", sent - 20)).to.deep.equal(numbers(sent).slice(20));
  });

  it("parks the message that kills its workers, and none that was beside it", async () => {
    const work = `async (x) => { if (x.text() === "20") process.kill(process.pid, "SIGKILL"); await pause(x.text() === "19" ? 300 : 0); }`;
    await rig.sendAll("in", numbers(60));
    await rig.box.deploy(
      "pair-flow.ts",
      routesTs(`from("jms:in?concurrentConsumers=4").process(${work}).to("jms:out")`, PAUSE),
    );
    expect(await rig.received("ActiveMQ.DLQ", 1)).to.deep.equal(["20"]);
    expect(sorted(await rig.received("out", 59))).to.deep.equal(numbers(60).filter((body) => body !== "20"));
    const parked = await rig.parked();
    expect(parked).to.have.length(1);
    expect(parked[0].cause).to.match(/^A worker ended 4 times in a row/);
  });

  it("refuses a bundle that uses the broker's own service", async () => {
    const bundle = `export const needs = { broker: "serai.Broker" }; export function start() {}`;
    const error = await rejection(rig.box.deploy("solo-direct.ts", bundle));
    expect(error.code).to.equal("WORKER_CANNOT_CROSS");
    expect(error.message).to.include("serai.Broker");
  });
});
