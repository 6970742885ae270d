// Qpid's JMS client for AMQP 0-8 to 0-10, configured through its jndi.properties, against our broker.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { connect } from "amqplib";
import { expect } from "chai";
import { bodies, routes, send, SENDER } from "../../bundles/components/camel-jms/support.ts";
import { startBroker } from "../../support/broker.ts";
import { freePort, temporaryFolder, until } from "../../support/index.ts";
import { classPathOf, QUICK_START } from "../peers/maven.ts";

const QPID = ["org.apache.qpid:qpid-client:6.4.0", "jakarta.jms:jakarta.jms-api:2.0.3"];
const QUICK_RETRIES = `<plugins><redeliveryPlugin><redeliveryPolicyMap><redeliveryPolicyMap><defaultEntry>
  <redeliveryPolicy maximumRedeliveries="2" initialRedeliveryDelay="10" redeliveryDelay="10"/>
  </defaultEntry></redeliveryPolicyMap></redeliveryPolicyMap></redeliveryPlugin></plugins>`;
const VALUES =
  "Boolean:true, Byte:-1, Short:-2, Character:c, Integer:-3, Long:1152921504606846976, Float:1.5, Double:2.5, String:größe, [1], null";
const TYPES = [
  `map [${VALUES.split(", ")
    .map((value, index) => `${"abcdefghijk"[index]}=${value}`)
    .join(", ")}]`,
  `stream [${VALUES}]`,
  "map [list=ArrayList:[1, two]]",
  "bytes [0, -1]",
  "object 1970-01-01T00:00:00Z",
  "null",
];

function jndiProperties(port) {
  const url = (clientId) => `amqp://admin:admin@${clientId}/carbon?brokerlist='tcp://127.0.0.1:${port}'`;
  const queues = ["boundToRoute", "selected", "work", "done", "types", "questions"];
  return `connectionfactory.QueueConnectionFactory = ${url("carbon")}
    connectionfactory.other = ${url("other")}&maxprefetch='2'
    connectionfactory.confirming = ${url("confirming")}&sync_publish='all'
    ${["address", "toRoute", "kept"].map((name) => `destination.${name} = ${name}; {create:always}`).join("\n")}
    ${queues.map((name) => `queue.${name} = ${name}`).join("\n")}
    topic.prices = prices.tea
    topic.news = news
    topic.topicToRoute = topicToRoute`;
}

describe("Qpid's JMS client", () => {
  let box, port, java, lines, file;
  let complaints = "";
  const home = temporaryFolder();
  const start = async () => {
    const connectors = { amqp: `amqp://127.0.0.1:${port}` };
    box = await startBroker({ home, features: ["broker-amqp"], connectors, inside: QUICK_RETRIES });
  };
  const restart = async () => {
    await box.stop();
    await start();
  };
  /** Runs a method of QpidClient.java, and gives what it has seen. */
  const run = async (method, version = "") => {
    java.stdin.write(`${method} ${file} ${version}\n`);
    const { value = "FAILED" } = await lines.next();
    if (value === "FAILED") throw new Error(await until(() => complaints));
    return value.split("\t");
  };
  const depthOf = (name) => box.broker.admin.destination({ kind: "queue", name })?.depth;

  before(async () => {
    port = await freePort();
    file = join(temporaryFolder({ "jndi.properties": jndiProperties(port) }), "jndi.properties");
    const program = join(import.meta.dirname, "java/QpidClient.java");
    const flags = [...QUICK_START, "-Xmx128m", "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8"];
    java = spawn("java", [...flags, "-cp", await classPathOf(QPID), program]);
    java.stderr.on("data", (chunk) => {
      complaints += chunk;
    });
    lines = createInterface({ input: java.stdout })[Symbol.asyncIterator]();
    await start();
    await box.deploy("sender.xml", SENDER);
  });
  beforeEach(() => {
    complaints = "";
  });
  after(async () => {
    java.kill();
    await Promise.all([once(java, "close"), box.stop()]);
  });

  it("comes down from AMQP 0-10 without a warning, and makes its queue by an address", async () => {
    expect(await run("roundTrip")).to.eql(["größe"]);
    expect(await box.exec("log:display")).to.not.include("WARN");
  });

  for (const version of ["0-8", "0-9", "0-91"]) {
    it(`sends, recovers, commits and rolls back in AMQP ${version}`, async () => {
      expect(await run("roundTrip", version)).to.eql(["größe"]);
      expect(await run("recover", version)).to.eql(["a", "b", "a again", "b again"]);
      const [first, second, third, fourth] = await run("transactions", version);
      expect([first, second, third[0], fourth]).to.eql(["a", "a again", "b", "both"]);
      expect([depthOf("work"), depthOf("done")]).to.eql([0, 0]);
    });
  }

  it("receives more in one transaction than it takes ahead", async () => {
    expect(await run("longTransaction")).to.eql(["1", "2", "3", "4", "5"]);
  });

  it("parks a message that is rolled back again and again, and not those prefetched with it", async () => {
    expect((await run("poison")).map((text) => text.split(" ")[0])).to.eql(["bad", "bad", "bad", "good"]);
    expect(JSON.parse(await box.exec("parked:list --json")).map(({ origin }) => origin)).to.eql(["queue://work"]);
  });

  it("selects from a queue, and browses it", async () => {
    expect(await run("selectAndBrowse")).to.eql(["1", "7", "8", "7", "8", "1", "2"]);
  });

  it("subscribes to topics, with wildcards, selectors and noLocal", async () => {
    expect(await run("topics")).to.eql(["1", "7", "9", "7", "9", "9"]);
    await until(() => box.broker.admin.queues().every(({ kind }) => kind === "queue"));
  });

  it("keeps durable subscriptions through a restart, and drops them when they change or end", async () => {
    await run("subscribe");
    await restart();
    for (const n of [1, 7]) await send(box, "jms:topic:news", `${n}`, { n });
    expect([depthOf("carbon:bound"), depthOf("carbon:addressed")]).to.eql([1, 2]);
    expect(await run("resume")).to.eql(["7", "1", "7", "in use"]);
    expect(await run("changeAndUnsubscribe")).to.eql(["2"]);
    expect([depthOf("carbon:bound"), depthOf("carbon:addressed")]).to.eql([undefined, undefined]);
  });

  it("reaches routes by address, queue and topic, and its persistent messages outlast a restart", async () => {
    const sources = ["toRoute", "boundToRoute", "topic:topicToRoute"];
    await box.deploy("flow.ts", routes(...sources.map((name) => `from("jms:${name}").to("mock:out")`)));
    await run("sendToRoutes");
    expect(await bodies(box, "out", 3)).to.have.members(["toRoute", "boundToRoute", "topicToRoute"]);
    await restart();
    expect(await run("takeKept")).to.eql(["kept"]);
  });

  it("keeps each type of message and of value, through a restart too", async () => {
    await run("sendTypes");
    await restart();
    expect(await run("takeTypes")).to.eql(TYPES);
  });

  it("gives a route its maps as objects, and takes a route's text and maps", async () => {
    await run("sendTypes");
    await box.deploy("flow.ts", routes('from("jms:types").to("mock:types")'));
    const [map, , nested] = await bodies(box, "types", 4);
    expect(map).to.include({ a: true, d: "c", e: -3, h: 2.5, i: "größe" });
    expect(nested).to.eql({ list: [1, "two"] });
    await box.undeploy("flow.ts");
    await send(box, "jms:work", '{"id":7}', { "Content-Type": "application/json" });
    await send(box, "jms:work?jmsMessageType=Map", { id: 7 });
    expect(await run("listen")).to.eql(['{"id":7}', "map [id=Integer:7]"]);
  });

  it("keeps the JMS headers and the properties' types", async () => {
    expect((await run("headers")).join()).to.equal("300000,c-7,order,news,g,Long:7,Köln,7,work,true,true,true");
  });

  it("asks a route, and answers one", async () => {
    const asking = 'from("direct:ask").to("jms:work?exchangePattern=InOut")';
    await box.deploy("flow.ts", routes('from("jms:questions").setBody((x) => `re: ${x.text()}`)', asking));
    expect(await run("ask")).to.eql(["re: one", "re: two"]);
    const [{ body }] = await Promise.all([box.request("direct:ask", { body: "?" }), run("answer")]);
    expect(body).to.equal("from Qpid");
  });

  it("is understood by RabbitMQ's clients, and understands them", async () => {
    const model = await connect(`amqp://127.0.0.1:${port}`);
    try {
      const channel = await model.createConfirmChannel();
      await run("sendTypes");
      const { content, properties } = await channel.get("types", { noAck: true });
      expect(JSON.parse(content)).to.include({ i: "größe" });
      expect(properties.timestamp).to.be.closeTo(Date.now() / 1000, 600);
      for (const contentType of ["text/plain; charset=utf-8", undefined])
        channel.sendToQueue("work", Buffer.from("a"), { contentType, expiration: 600_000 });
      expect(await run("listen")).to.eql(["a", "bytes [97]"]);
    } finally {
      await model.close();
    }
  });
});
