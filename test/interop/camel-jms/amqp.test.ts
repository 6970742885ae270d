import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { brokerContract } from "../../bundles/components/camel-jms/contract.ts";
import { rejection, until } from "../../support/index.ts";
import { startArtemis } from "../peers/artemis.ts";

const ONE_WAY = "?exchangePattern=InOnly";
const property = (name, value) => `<property name="${name}" value="${value}"/>`;
const route = (from, ...targets) =>
  `<route><from uri="${from}"/>${targets.map((uri) => `<to uri="${uri}"/>`).join("")}</route>`;
const spring = (beans, ...routes) => `<beans xmlns="http://www.springframework.org/schema/beans">${beans}
  <camelContext xmlns="http://camel.apache.org/schema/spring">${routes.join("")}</camelContext></beans>`;

describe("AMQP 1.0 on Artemis", function () {
  this.timeout(180_000);
  let peer;
  before(async () => {
    peer = await startArtemis();
  });
  after(() => peer?.stop());

  describe("the contract", () => brokerContract(() => peer, { virtualTopics: false }));

  describe("amqp: with Qpid's beans", () => {
    let box;
    const qpid = (password = "right") => `<bean id="qpid" class="org.apache.qpid.jms.JmsConnectionFactory">
        ${property("remoteURI", `failover:(amqp://127.0.0.1:${peer.port}?amqp.idleTimeout=120000)`)}
        ${property("username", "ann")}${property("password", password)}${property("receiveLocalOnly", true)}
        <property name="prefetchPolicy"><bean class="org.apache.qpid.jms.policy.JmsDefaultPrefetchPolicy">${property("all", 1)}</bean></property>
      </bean>
      <bean id="amqp" class="org.apache.camel.component.amqp.AMQPComponent"><property name="connectionFactory" ref="qpid"/></bean>`;
    before(async () => {
      box = await startContainer();
    });
    afterEach(async () => {
      for (const { name } of box.container.deploy.files()) await box.undeploy(name);
    });
    after(() => box.stop());

    it("asks Qpid's JMS client, which reads each kind of body and replies", async () => {
      await box.deploy(
        "ask.xml",
        spring(qpid(), route("direct:ask", "amqp:queue:qpid?priority=7&amp;exchangePattern=InOut")),
      );
      const ask = async (body) => (await box.request("direct:ask", { body, headers: { lane: 3 } })).body;
      expect(await ask("größe 🐪")).to.eql({ seen: "größe 🐪 3 qpid 7", big: 2n ** 63n - 1n });
      expect((await ask(Buffer.of(1, 0, 2))).seen).to.equal("[1, 0, 2] 3 qpid 7");
    });

    it("carries a body of many frames, in a transaction too", async () => {
      const details = `<bean id="details" class="org.apache.camel.component.amqp.AMQPConnectionDetails">
        <constructor-arg value="amqp://127.0.0.1:${peer.port}"/></bean>`;
      const flow = [
        route("direct:in", `amqp:large${ONE_WAY}`),
        route("amqp:large?transacted=true", "amqp:large.out"),
        route("amqp:large.out", "mock:out"),
      ];
      await box.deploy("large.xml", spring(details, ...flow));
      const body = "0123456789".repeat(300_000);
      await box.request("direct:in", { body });
      await until(() => box.mock("out").received.length === 1, "the message");
      expect(box.mock("out").received[0].body === body).to.equal(true);
    });

    it("says why the broker refuses a send, and goes on with others", async () => {
      await box.deploy(
        "sends.xml",
        spring(
          qpid(),
          ...["unknown", "tiny", "roomy"].map((name) => route(`direct:${name}`, `amqp:${name}${ONE_WAY}`)),
        ),
      );
      const send = (name) => box.request(`direct:${name}`, { body: name });
      expect((await rejection(send("unknown"))).code).to.equal("DESTINATION_UNKNOWN");
      const filling = async () => {
        for (let sent = 0; sent < 10; sent++) await send("tiny");
      };
      expect((await rejection(filling())).message).to.match(/takes no messages for now/);
      await send("roomy");
    });

    it("says that a login is refused, without the password", async () => {
      await box.deploy("login.xml", spring(qpid("wrong"), route("direct:login", "amqp:login")));
      const { message } = await rejection(box.request("direct:login", { body: "x" }));
      expect(message).to.contain("refused the username or the password").and.not.to.contain("wrong");
    });
  });
});
