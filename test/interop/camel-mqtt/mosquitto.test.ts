import { once } from "node:events";
import { renameSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import mqtt from "mqtt";
import {
  bodies,
  newProbe,
  numbers,
  received,
  routes,
  send,
  SENDER,
} from "../../bundles/components/camel-jms/support.ts";
import { conforms } from "../../support/conformance.ts";
import { rejection, temporaryFolder, until } from "../../support/index.ts";
import { startMosquitto } from "../peers/mosquitto.ts";

describe("paho: and mqtt: on Mosquitto", () => {
  let peer;
  let box;
  let probe;
  const on = (uri) => `${uri}${uri.includes("?") ? "&" : "?"}brokerUrl=tcp://127.0.0.1:${peer.port}`;
  const deploy = (...definitions) => box.deploy("flow.ts", routes(...definitions));
  const reading = (uri) => `from("${on(uri)}").convertBodyTo("String")`;

  before(async () => {
    peer = await startMosquitto();
    box = await startContainer();
    await box.deploy("sender.xml", SENDER);
    await box.exec("feature:install camel-mqtt");
  });
  beforeEach(() => {
    probe = newProbe();
  });
  afterEach(async () => {
    probe.gate.resolve();
    if (box.container.deploy.files().some(({ name }) => name === "flow.ts")) await box.undeploy("flow.ts");
  });
  after(async () => {
    await box.stop();
    await peer.stop();
  });

  conforms(
    () => box,
    (name) => ({ uri: on(`paho:${name}`), send: (text) => send(box, on(`paho:${name}`), text) }),
  );

  for (const clientId of ["", "?clientId=plant1"]) {
    it(`keeps its session when the home is moved, and drops the filter that the route gives up (${clientId})`, async () => {
      const root = temporaryFolder();
      const topic = `moving${clientId.length}`;
      const flow = (names) =>
        routes(
          `${reading(`mqtt:any${clientId}`).replace("brokerUrl", `subscribeTopicNames=${names}&brokerUrl`)}.routeId("in").to("mock:out")`,
        );
      let other = await startContainer({ home: join(root, "first") });
      try {
        await other.deploy("flow.ts", flow(`${topic}/kept,${topic}/old/#`));
        await other.stop();
        for (const name of ["old/a", "kept"]) await peer.publish(`${topic}/${name}`, name);
        renameSync(join(root, "first"), join(root, "second"));
        writeFileSync(join(root, "second/deploy/flow.ts"), flow(`${topic}/kept,${topic}/new`));
        other = await startContainer({ home: join(root, "second") });
        await received(other, "out", 1);
        for (const name of ["old/b", "new"]) await peer.publish(`${topic}/${name}`, name);
        expect(await bodies(other, "out", 2)).to.deep.equal(["kept", "new"]);
      } finally {
        await other.stop();
      }
    });
  }

  it("holds no more than memoryBudget of a backlog, and loses none of it", async () => {
    const small = await startContainer({ etc: { "serai.cfg": "memoryBudget = 2mb\n" } });
    const held = () => probe.budget.uses().find(({ kind }) => kind === "mqtt").bytes;
    try {
      probe.count = 0;
      await small.deploy(
        "look.ts",
        'import { budget } from "caravanserai/internal"; globalThis.jmsProbe.budget = budget; export function start() {}',
      );
      await small.deploy(
        "flow.ts",
        routes(`from("${on("paho:heavy?qos=0")}").process(() => probe.gate.promise.then(() => void probe.count++))`),
      );
      for (let sent = 0; sent < 40; sent++) await send(box, on("paho:heavy"), Buffer.alloc(250_000));
      await until(() => held() > 1_000_000);
      expect(held()).to.be.below(2_400_000);
      probe.gate.resolve();
      await until(() => probe.count === 40);
    } finally {
      probe.gate.resolve();
      await small.stop();
      probe.budget?.setLimit(undefined);
    }
  });

  for (const scheme of ["paho", "paho-mqtt5"]) {
    it(`parks a message that is larger than the broker takes, and fails no other (${scheme})`, async () => {
      const strict = await startMosquitto(["max_packet_size 2000"]);
      const uri = `${scheme}:sized?brokerUrl=${strict.url}`;
      try {
        await deploy(
          `from("jms:sized?concurrentConsumers=4&redeliveryPolicy.maximumRedeliveries=2&redeliveryPolicy.redeliveryDelay=10").to("${uri}").to("mock:out")`,
        );
        await Promise.all(["a", "x".repeat(5000), "b", "c"].map((text) => send(box, "jms:sized", text)));
        await until(async () => (await box.exec("parked:list --origin sized")).includes("message:"));
        expect(await bodies(box, "out", 3)).to.have.members(["a", "b", "c"]);
        await box.exec("parked:discard --all");
        await box.undeploy("flow.ts");
      } finally {
        await strict.stop();
      }
    });
  }

  it("subscribes and publishes, in both components' spellings and at each quality of service", async () => {
    await deploy(
      `${reading("paho:plant/+/heat")}.to("mqtt:any?host=tcp://127.0.0.1:${peer.port}&publishTopicName=plant/copy&qualityOfService=ExactlyOnce")`,
      `${reading("mqtt:any?subscribeTopicNames=plant/copy,other/#")}.to("mock:out")`,
    );
    await peer.publish("plant/7/heat", "größe");
    await received(box, "out", 1);
    await send(box, on("paho:unused?qos=0"), "light", { CamelPahoOverrideTopic: "other/a/b" });
    expect(
      (await received(box, "out", 2)).map(({ body, headers }) => [body, headers.CamelMqttTopic, headers.CamelMqttQoS]),
    ).to.deep.equal([
      ["größe", "plant/copy", 1],
      ["light", "other/a/b", 0],
    ]);
  });

  it("passes trace context over MQTT 5, and retains", async () => {
    const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    await send(box, on("paho-mqtt5:state?retained=true"), "on", { traceparent });
    await deploy(`${reading("paho-mqtt5:state")}.to("mock:out")`);
    expect((await received(box, "out", 1))[0].headers).to.include({ traceparent, CamelMqttRetained: true });
  });

  it("lets no sender steer a component, or schedule what the route sends on", async () => {
    await deploy(`${reading("paho-mqtt5:steered")}.to("jms:steered")`, 'from("jms:steered").to("mock:steered")');
    const sender = await mqtt.connectAsync(`mqtt://127.0.0.1:${peer.port}`, { protocolVersion: 5 });
    const userProperties = { shop: "7", CamelFileName: "x", AMQ_SCHEDULED_DELAY: "3600000" };
    await sender.publishAsync("steered", "now", { qos: 1, retain: true, properties: { userProperties } });
    await sender.endAsync();
    const [{ headers }] = await received(box, "steered", 1);
    expect(headers).to.include({ shop: "7" }).and.not.have.property("CamelFileName");
  });

  it("takes its settings from a component bean", async () => {
    await deploy(`${reading("paho:from/bean")}.to("mock:out")`);
    await box.deploy(
      "bean.xml",
      `<beans xmlns="http://www.springframework.org/schema/beans">
      <bean id="plant" class="org.apache.camel.component.paho.PahoComponent"><property name="brokerUrl" value="${peer.url}"/></bean>
      <camelContext xmlns="http://camel.apache.org/schema/spring"><route><from uri="direct:bean"/><to uri="plant:from/bean"/></route></camelContext>
    </beans>`,
    );
    await box.request("direct:bean", { body: "x" });
    await box.undeploy("bean.xml");
    expect(await bodies(box, "out", 1)).to.deep.equal(["x"]);
  });

  it("acknowledges only after the route, and keeps what comes while it is away", async () => {
    const failing = `${reading("paho:orders")}.to("mock:tries").rollback()`;
    await deploy(failing);
    await peer.publish("orders", "a");
    await received(box, "tries", 1);
    await box.undeploy("flow.ts");
    await peer.publish("orders", "b");
    await deploy(`${reading("paho:orders")}.to("mock:out")`);
    expect(await bodies(box, "out", 2)).to.deep.equal(["a", "b"]);
  });

  for (const scheme of ["paho", "paho-mqtt5"]) {
    it(`passes each message of QoS 2 once while connections break (${scheme})`, async () => {
      const sockets = new Set();
      const relay = createServer((near) => {
        const far = connect(peer.port, "127.0.0.1");
        for (const socket of [near, far]) sockets.add(socket.setNoDelay().on("error", () => undefined));
        far.pipe(near).pipe(far);
      });
      await once(relay.listen(0, "127.0.0.1"), "listening");
      probe.cut = () => sockets.forEach((socket) => socket.destroy());
      const uri = `${scheme}:once/${scheme}?qos=2&brokerUrl=tcp://127.0.0.1:${relay.address().port}&clientId=${scheme}`;
      await deploy(
        `from("${uri}-in").convertBodyTo("String").to("mock:out").process((x) => void (["3", "20"].includes(x.body) && probe.cut()))`,
        `from("jms:${scheme}?concurrentConsumers=10").to("${uri}-out")`,
      );
      await Promise.all(numbers(40).map((text) => send(box, `jms:${scheme}`, text)));
      await received(box, "out", 40);
      await send(box, `jms:${scheme}`, "end");
      await until(() => box.mock("out").received.at(-1).body === "end");
      expect((await bodies(box, "out", 41)).toSorted()).to.deep.equal([...numbers(40), "end"].toSorted());
      expect(box.mock("out").received[0].headers.CamelMqttQoS).to.equal(2);
      relay.close();
    });
  }

  it("acknowledges QoS 2 only after the route too", async () => {
    await deploy(`${reading("paho:exact?qos=2")}.to("mock:tries").rollback()`);
    await send(box, on("paho:exact?qos=2"), "a");
    await received(box, "tries", 1);
    await box.undeploy("flow.ts");
    await deploy(`${reading("paho:exact?qos=2")}.to("mock:out")`);
    expect(await bodies(box, "out", 1)).to.deep.equal(["a"]);
  });

  it("loses nothing in a redeploy, even at QoS 0", async () => {
    probe.seen = [];
    const revision = (number) =>
      deploy(
        `${reading("paho:busy?qos=0")}.setHeader("revision", ${number}).process((x) => void probe.seen.push(x.body))`,
      );
    await revision(0);
    const sending = (async () => {
      for (const text of numbers(100)) await send(box, on("paho:busy"), text);
    })();
    for (const number of [1, 2, 3]) await revision(number);
    await sending;
    await until(() => probe.seen.length >= 100);
    expect(probe.seen).to.deep.equal(numbers(100));
  });

  it("parks a message that keeps failing in the embedded dead-letter queue", async () => {
    await deploy(
      `${reading("paho:bad")}.filter((x) => x.body === "a").throwException("java.lang.Exception", "unreadable").end().to("mock:out")`,
      'from("jms:ActiveMQ.DLQ").to("mock:dead")',
    );
    for (const text of ["a", "b"]) await peer.publish("bad", text);
    expect(await bodies(box, "out", 1)).to.deep.equal(["b"]);
    const [{ headers }] = await received(box, "dead", 1);
    expect(headers.mqttTopic).to.equal("bad");
    expect(headers.dlqDeliveryFailureCause).to.include("7 times").and.include("unreadable");
  });

  it("shows an outage, holds a queue's messages through it, and reconnects", async () => {
    await deploy(`from("jms:outgoing").to("${on("paho:bridge")}")`, `${reading("paho:bridge")}.to("mock:out")`);
    await peer.stop();
    await until(async () =>
      (await box.exec("bundle:diag")).includes(`The MQTT broker at mqtt://127.0.0.1:${peer.port} cannot be reached`),
    );
    await send(box, "jms:outgoing", "waited");
    await peer.start();
    expect(await bodies(box, "out", 1)).to.deep.equal(["waited"]);
    await until(async () => !(await box.exec("bundle:diag")).includes("cannot be reached"));
  });

  it("refuses a bad filter, a wildcard to send to, and a client id used twice", async () => {
    expect((await rejection(deploy(`${reading("paho:a/b+")}.stop()`))).message).to.include("not an MQTT topic filter");
    expect((await rejection(deploy(`from("direct:x").to("${on("paho:a/+")}")`))).message).to.include(
      "not a topic to send to",
    );
    expect(
      (await rejection(deploy(`${reading("paho:a?clientId=me")}.stop()`, `${reading("paho:b?clientId=me")}.stop()`)))
        .code,
    ).to.equal("CLIENT_ID_IN_USE");
  });
});
