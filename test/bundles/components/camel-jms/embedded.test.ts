import { execFile } from "node:child_process";
import { createServer } from "node:net";
import { promisify } from "node:util";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { brokerXml, startBroker } from "../../../support/broker.ts";
import { makeCertificate } from "../../../support/certificates.ts";
import { freePort, rejection, seraiProgram, temporaryFolder, until } from "../../../support/index.ts";
import { usage } from "../../broker/activemq-broker/support.ts";
import { brokerContract } from "./contract.ts";
import { bodies, newProbe, numbers, received, routes, send, SENDER } from "./support.ts";

const spring = (beans, route) => `<beans xmlns="http://www.springframework.org/schema/beans">
  ${beans}
  <camelContext xmlns="http://camel.apache.org/schema/spring"><route>${route}</route></camelContext>
</beans>`;

describe("jms: on the embedded broker", () => {
  describe("the contract, in process", () => brokerContract(() => ({ url: "vm://localhost" }), { restarts: false }));

  describe("the contract, over OpenWire to another container", () => {
    let other;
    before(async () => {
      other = await startBroker({ features: ["broker-openwire"], connectors: { tcp: "tcp" } });
    });
    describe("routes", () =>
      brokerContract(() => ({ url: `tcp://127.0.0.1:${other.ports.tcp}` }), { restarts: false }));
    after(() => other.stop());
  });

  describe("its own behaviour", () => {
    let box;
    let probe;
    let port;
    const depth = (name) => box.broker.admin.destination({ kind: "queue", name })?.depth;
    const connections = () => box.broker.admin.connections().map(({ protocol }) => protocol);

    before(async () => {
      port = await freePort();
      const inside = `<destinationPolicy><policyMap><policyEntries><policyEntry topic="recent">
        <subscriptionRecoveryPolicy><lastImageSubscriptionRecoveryPolicy/></subscriptionRecoveryPolicy>
      </policyEntry></policyEntries></policyMap></destinationPolicy>`;
      box = await startBroker({
        features: ["camel-core", "broker-openwire"],
        connectors: { openwire: `tcp://127.0.0.1:${port}` },
        inside,
      });
      await box.deploy("sender.xml", SENDER);
    });
    beforeEach(() => {
      probe = newProbe();
    });
    afterEach(async () => {
      probe.gate.resolve();
      for (const { name } of box.container.deploy.files()) if (name !== "sender.xml") await box.undeploy(name);
    });
    after(() => box.stop());

    it("tells a route where a copy was first sent", async () => {
      await box.deploy("copies.ts", routes(`from("jms:Consumer.All.VirtualTopic.copies.>").to("mock:copies")`));
      await send(box, "jms:topic:VirtualTopic.copies.north", "x");
      expect((await received(box, "copies", 1))[0].headers.JMSOriginalDestination).to.equal(
        "topic://VirtualTopic.copies.north",
      );
    });

    it("settles only after the route has finished", async () => {
      await box.deploy("flow.ts", routes('from("jms:slow").to("mock:in").process(() => probe.gate.promise)'));
      await send(box, "jms:slow", "x");
      await received(box, "in", 1);
      expect(depth("slow")).to.equal(1);
      probe.gate.resolve();
      await until(() => depth("slow") === 0);
    });

    it("keeps what a durable subscription has collected when its selector is edited", async () => {
      const revision = (selector) =>
        box.deploy(
          "flow.ts",
          routes(`from("jms:topic:sizes?durableSubscriptionName=sizes&selector=${selector}").to("mock:out")`),
        );
      await revision("size > 1");
      await box.undeploy("flow.ts");
      for (const size of [1, 2, 3, 4]) await send(box, "jms:topic:sizes", String(size), { size });
      await revision("size > 2");
      expect(await bodies(box, "out", 2)).to.deep.equal(["3", "4"]);
      await until(() => box.broker.admin.subscriptions().find(({ name }) => name === "sizes").depth === 0);
    });

    it("leaves retries to the broker's own policy", async () => {
      await box.deploy(
        "flow.ts",
        routes('from("jms:twice").to("mock:tries").filter((x) => !x.headers.get("JMSRedelivered")).rollback()'),
      );
      for (const body of ["a", "b"]) await send(box, "jms:twice", body, {});
      expect(
        (await received(box, "tries", 3)).slice(0, 3).map(({ body, headers }) => body + headers.JMSXDeliveryCount),
      ).to.deep.equal(["a1", "a2", "b1"]);
    });

    it("remembers an idempotent key only once the transaction's sends are committed", async () => {
      box.broker.admin.declareQueue("once.out", { maxLength: 0 });
      await box.deploy(
        "flow.ts",
        routes(
          'from("jms:once.in?transacted=true").idempotentConsumer(header("key")).to("mock:tries").to("jms:once.out")',
        ),
      );
      await send(box, "jms:once.in", "x", { key: 1 });
      await until(async () => (await box.exec("bundle:diag")).includes("once.out"), "the full queue to show");
      box.broker.admin.declareQueue("once.out", {});
      await until(() => depth("once.in") === 0 && depth("once.out") > 0);
      expect([depth("once.out"), box.mock("tries").received.at(-1).headers.JMSXDeliveryCount]).to.deep.equal([1, 1]);
    });

    it("serves Spring's beans that name its own connector in process", async () => {
      await box.deploy(
        "flow.xml",
        spring(
          `
        <bean id="factory" class="org.apache.activemq.ActiveMQConnectionFactory">
          <property name="brokerURL" value="failover:(tcp://localhost:${port})?jms.disableTimeStampsByDefault=true"/><property name="userName" value="karaf"/>
          <property name="redeliveryPolicy"><bean class="org.apache.activemq.RedeliveryPolicy"><property name="maximumRedeliveries" value="0"/></bean></property>
        </bean>
        <bean id="pool" class="org.apache.activemq.pool.PooledConnectionFactory" init-method="start" destroy-method="stop">
          <property name="maxConnections" value="8"/><property name="connectionFactory" ref="factory"/>
        </bean>
        <bean id="config" class="org.apache.camel.component.jms.JmsConfiguration"><property name="connectionFactory" ref="pool"/><property name="priority" value="8"/></bean>
        <bean id="orders" class="org.apache.activemq.camel.component.ActiveMQComponent"><property name="configuration" ref="config"/></bean>`,
          '<from uri="orders:queue:beans.in"/><to uri="orders:beans.out"/><rollback/>',
        ),
      );
      await box.deploy(
        "out.ts",
        routes('from("jms:beans.out").to("mock:out")', 'from("jms:ActiveMQ.DLQ").to("mock:dead")'),
      );
      await send(box, "jms:beans.in", "x");
      expect((await received(box, "out", 1))[0].headers).to.include({ JMSPriority: 8, JMSTimestamp: 0 });
      expect(await bodies(box, "dead", 1)).to.deep.equal(["x"]);
      expect(new Set(connections())).to.deep.equal(new Set(["vm"]));
    });

    it("takes a bundle's only connection factory, and shows that its broker is away", async () => {
      const url = `tcp://127.0.0.1:${await freePort()}`;
      await box.deploy(
        "flow.xml",
        spring(
          `<bean id="f" class="org.apache.activemq.ActiveMQConnectionFactory"><constructor-arg value="${url}"/></bean>`,
          '<from uri="jms:far"/><stop/>',
        ),
      );
      expect(await box.exec("bundle:diag")).to.include(`The broker at ${url} cannot be reached`);
    });

    it("copies an object unless its serialisation is deferred", async () => {
      const flow = (name, options) => `from("direct:${name}").setBody(() => probe.sent).to("jms:${name}?${options}"),
        from("jms:${name}?${options}").process((x) => void (probe.${name} = x.body))`;
      probe.sent = { lines: [new Date(5)] };
      await box.deploy(
        "flow.ts",
        routes(
          flow("copied", "deliveryPersistent=false"),
          flow("shared", "deliveryPersistent=false&objectMessageSerializationDefered=true"),
        ),
      );
      for (const name of ["copied", "shared"]) await box.request(`direct:${name}`);
      await until(() => probe.copied && probe.shared);
      expect(probe.copied).to.deep.equal(probe.sent);
      expect(probe.copied).to.not.equal(probe.sent);
      expect(probe.shared).to.equal(probe.sent);
    });

    it("keeps every digit of an object's numbers", async () => {
      const json = '{"amount":1234567890.1234567890123,"lines":[9007199254740993]}';
      await box.deploy(
        "flow.ts",
        routes(
          'from("direct:exact").unmarshal("json").to("jms:exact"), from("jms:exact").marshal("json").to("mock:exact")',
        ),
      );
      await box.request("direct:exact", { body: json });
      await until(() => box.mock("exact").received.length > 0);
      expect(String(box.mock("exact").received[0].body)).to.equal(json);
    });

    it("copies bytes unless told not to", async () => {
      for (const copy of [true, false]) {
        const body = Buffer.from("before");
        await send(box, `jms:bytes?deliveryPersistent=false&copyMessageOnSend=${copy}`, body);
        body.write("after!");
      }
      await box.deploy("flow.ts", routes('from("jms:bytes").convertBodyTo("String").to("mock:out")'));
      expect(await bodies(box, "out", 2)).to.deep.equal(["before", "after!"]);
    });

    it("gives a retroactive consumer the past", async () => {
      for (const body of ["old", "last"]) await send(box, "jms:topic:recent", body);
      await box.deploy("flow.ts", routes('from("jms:topic:recent?useRetroactiveConsumer=true").to("mock:out")'));
      expect(await bodies(box, "out", 1)).to.deep.equal(["last"]);
    });

    it("lets a header redirect one send, but no header of a message", async () => {
      await box.deploy("flow.ts", routes('from("jms:steer.in").to("jms:steer.out")'));
      await send(box, "jms:elsewhere", "x", { CamelJmsDestinationName: "steer.in" });
      await send(box, "jms:steer.in?allowAdditionalHeaders=Camel*", "x", {
        CamelJmsMessageType: "Text",
        CamelJmsRequestTimeout: 1,
      });
      await until(() => depth("steer.out") === 2);
      const connection = box.broker.connect({ protocol: "test" });
      expect(
        [...connection.browse({ kind: "queue", name: "steer.out" })].map(({ properties }) => properties.size),
      ).to.deep.equal([0, 0]);
      connection.close();
    });

    it("keeps an HTTP caller's credentials out of messages, and replies to the caller", async () => {
      const address = `http://127.0.0.1:${await freePort()}/ask`;
      await box.deploy("flow.xml", spring("", `<from uri="jetty:${address}"/><to uri="jms:web"/>`));
      await box.deploy("service.ts", routes('from("jms:web").to("mock:out").setBody((x) => `hello ${x.body}`)'));
      const response = await fetch(address, {
        method: "POST",
        body: "you",
        headers: { authorization: "Bearer secret", "x-tenant": "a" },
      });
      expect([
        await response.text(),
        response.headers.get("x-tenant"),
        response.headers.get("jmsmessageid"),
      ]).to.deep.equal(["hello you", null, null]);
      const names = Object.keys(box.mock("out").received[0].headers).map((name) => name.toLowerCase());
      expect(names).to.include("x-tenant").and.not.include("authorization");
    });

    it("names the place of a mistake", async () => {
      const mistakes = [
        ["jms:a?concurentConsumers=2", 'Did you mean "concurrentConsumers"'],
        ["jms:queue:", "needs a name"],
        ["jms:a?durableSubscriptionName=d", "is for topics"],
        ["jms:a?brokerURL=localhost:61616", "is not a broker URL"],
        ["jms:a?selector=a =", "SELECTOR_INVALID"],
      ];
      for (const [uri, text] of mistakes) {
        expect((await rejection(box.deploy("flow.xml", spring("", `<from uri="${uri}"/><stop/>`)))).message)
          .to.include(text)
          .and.include("flow.xml:3:");
      }
    });
  });

  it("moves a backlog on when the store is full, while another route's send waits for room", async () => {
    const box = await startBroker({
      features: ["camel-core", "broker-connectors"],
      connectors: {},
      inside: usage("1h", { storeUsage: "20 kb" }),
    });
    try {
      newProbe();
      await box.deploy("sender.xml", SENDER);
      const texts = numbers(40).map((text) => text.padEnd(2000));
      const sending = Promise.all(texts.map((text) => send(box, "jms:in", text)));
      await until(() => box.broker.admin.connections().some(({ blocked }) => blocked), "a waiting send");
      await send(box, "jms:free?deliveryPersistent=false", "not held up");
      await box.deploy("flow.ts", routes('from("jms:in").to("jms:next")', 'from("jms:next").to("mock:out")'));
      expect(await bodies(box, "out", 40)).to.deep.equal(texts);
      await sending;
    } finally {
      await box.stop();
    }
  });

  it("reaches a broker over TLS, but only one that it trusts", async () => {
    const { pem, certFile } = makeCertificate();
    const other = await startBroker({
      features: ["broker-openwire"],
      connectors: { ssl: "ssl" },
      inside: `<sslContext><sslContext keyStore="${pem}"/></sslContext>`,
    });
    const route = spring(
      "",
      `<from uri="timer:once?repeatCount=1&amp;delay=0"/><to uri="jms:secure?brokerURL=ssl://127.0.0.1:${other.ports.ssl}"/>`,
    );
    const run = (env) =>
      promisify(execFile)(process.execPath, [seraiProgram, "run", "--once", "flow.xml"], {
        cwd: temporaryFolder({ "flow.xml": route }),
        env,
      });
    try {
      const { stdout, stderr } = await rejection(run(process.env));
      expect(stdout + stderr).to.include("self-signed certificate");
      await run({ ...process.env, NODE_EXTRA_CA_CERTS: certFile });
      expect(other.broker.admin.destination({ kind: "queue", name: "secure" }).depth).to.equal(1);
    } finally {
      await other.stop();
    }
  });

  for (const feature of ["broker-openwire", "activemq-broker"])
    it(`waits, and says why, while another program holds the connector's port (${feature})`, async () => {
      const port = await freePort();
      const squatter = createServer((socket) => socket.destroy()).listen(port, "127.0.0.1");
      const url = `tcp://127.0.0.1:${port}`;
      const box = await startContainer({
        features: ["camel-core", feature],
        etc: { "activemq-broker.xml": brokerXml({ openwire: url }) },
      });
      try {
        newProbe();
        await box.deploy("sender.xml", SENDER);
        await box.deploy("flow.ts", routes(`from("jms:in?brokerURL=${url}").to("mock:out")`));
        await send(box, "jms:in", "x");
        expect(await box.exec("bundle:diag")).to.include(`another program holds port ${port}`);
        expect(box.mock("out").received).to.deep.equal([]);
        squatter.close();
        expect(await bodies(box, "out", 1)).to.deep.equal(["x"]);
      } finally {
        squatter.close();
        await box.stop();
      }
    });
});
