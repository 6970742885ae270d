import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { expect } from "chai";
import { amqpClient } from "../../support/amqp.ts";
import { brokerXml } from "../../support/broker.ts";
import { post, routesXml, routeXml, startBackEnd, toXml } from "../../support/http.ts";
import { freePort, rejection, until } from "../../support/index.ts";
import { address, definitions, inSequence, ONE_WAY, proxy, startSynapse, textOf } from "../../support/synapse.ts";

const FORWARDER = "org.apache.synapse.message.processors.forward.ScheduledMessageForwardingProcessor";
const QUICK_RETRIES = `<plugins><redeliveryPlugin><redeliveryPolicyMap><redeliveryPolicyMap><defaultEntry>
  <redeliveryPolicy maximumRedeliveries="2" initialRedeliveryDelay="10" redeliveryDelay="10"/></defaultEntry></redeliveryPolicyMap></redeliveryPolicyMap></redeliveryPlugin></plugins>`;
const parameters = (values) =>
  Object.entries(values)
    .map(([name, value]) => `<parameter name="${name}">${value}</parameter>`)
    .join("");

describe("Synapse over queues", () => {
  let box, backEnd, amqpPort;
  const deploy = (...parts) => box.deploy("synapse.xml", definitions(...parts));
  const send = (name, body, type = "text/plain") => post(`${box.base}/services/${name}`, type, body);
  const texts = () => backEnd.requests.map(({ text }) => text);
  before(async () => {
    amqpPort = await freePort();
    box = await startSynapse({
      etc: { "activemq-broker.xml": brokerXml({ amqp: `amqp://127.0.0.1:${amqpPort}` }, QUICK_RETRIES) },
    });
  });
  beforeEach(async () => {
    backEnd = await startBackEnd();
  });
  afterEach(() => box.clear().finally(backEnd.stop));
  after(() => box.stop());

  describe("with a Qpid jndi.properties", () => {
    const uri =
      "jms:/myqueue?transport.jms.ConnectionFactoryJNDIName=QueueConnectionFactory" +
      "&java.naming.factory.initial=org.apache.qpid.jndi.PropertiesFileInitialContextFactory&java.naming.provider.url=resources/jndi.properties";
    const xml = definitions(
      proxy(
        "testJMS",
        `\n${address(uri)}\n${inSequence(`${ONE_WAY}<property name="FORCE_SC_ACCEPTED" value="true" scope="axis2"/>`)}`,
        "https jms http",
      ),
    );
    const jndi = () =>
      `connectionfactory.QueueConnectionFactory = \\\r\n\r\namqp://admin:admin@client/host?brokerlist='tcp://localhost:${amqpPort}'\r\n` +
      "destination.myqueue=jmsdestinationqueue; {create:always}\r\n";

    it("queues six posts under the alias's real name, in process, where an AMQP client reads them", async () => {
      expect((await rejection(box.deploy("testJMS.xml", xml))).message).to.contain(
        "resources/jndi.properties is missing",
      );
      await box.deploy("jndi.properties", jndi());
      for (let count = 0; count < 6; count++)
        expect(await send("testJMS/a", "x".repeat(65))).to.include({ status: 202, text: "" });
      expect(box.queue("jmsdestinationqueue")).to.include({ depth: 6, bytes: 390 });
      expect(await box.exec("activemq:dstat")).to.match(/jmsdestinationqueue\D+6\b/);
      await box.request("jms:testJMS?exchangePattern=InOnly", { body: "from its own queue" });
      await until(() => box.queue("jmsdestinationqueue").depth === 7);
      await box.exec("feature:install broker-amqp");
      const client = await until(() => amqpClient(amqpPort));
      expect(await client.drain("jmsdestinationqueue").finally(() => client.model.close())).to.eql([
        ...Array(6).fill("x".repeat(65)),
        "from its own queue",
      ]);
    });

    it("names the place and the remedy of a bare ampersand", async () => {
      const error = await rejection(box.deploy("testJMS.xml", xml.replaceAll("&amp;", "&")));
      expect(error.at).to.include({ line: 3, column: '<endpoint><address uri="'.length + uri.indexOf("&") + 1 });
      expect(error.message).to.contain('"&amp;"');
    });

    it("offers the names to bundles", async () => {
      await box.deploy("jndi.properties", `${jndi()}topic.news = shop.news`);
      const names = box.container.services.get("synapse.Jndi");
      expect(names.lookup("QueueConnectionFactory")).to.include({
        kind: "connectionFactory",
        brokerURL: `amqp://localhost:${amqpPort}/host`,
        username: "admin",
      });
      expect([names.lookup("news").kind, names.lookup("news").name, names.lookup("other")]).to.eql([
        "topic",
        "shop.news",
        undefined,
      ]);
      await box.deploy(
        "route.xml",
        routesXml(
          routeXml(
            "direct:in",
            toXml("jms:viaFactory?connectionFactory=#QueueConnectionFactory&exchangePattern=InOnly"),
          ),
        ),
      );
      await box.request("direct:in", { body: "a" });
      expect(box.queue("viaFactory").depth).to.equal(1);
    });
  });

  it("follows the names of an axis2.xml and a jndi.properties that come later, or change", async () => {
    await deploy(
      proxy("In", inSequence(ONE_WAY) + address("jms:/alias")),
      `<proxy name="Everywhere"><target>${address(backEnd.url)}</target></proxy>`,
    );
    await box.deploy(
      "axis2.xml",
      `<axisconfig><transportReceiver name="jms"><parameter name="default">${parameters({ "java.naming.provider.url": "vm://localhost" })}</parameter></transportReceiver></axisconfig>`,
    );
    await box.deploy("jndi.properties", 'queue.alias = "parked"');
    expect((await rejection(box.deploy("jndi.properties", "\nqueue.alias ="))).at.line).to.equal(2);
    await send("In", "first");
    await box.deploy("jndi.properties", "queue.alias = Everywhere");
    await send("In", "second");
    await until(() => texts().includes("second"));
    expect(box.queue("parked").depth).to.equal(1);
  });

  it("follows a jndi.properties in the home as it comes and changes, and keeps the old names when an edit is broken", async () => {
    const file = join(box.home, "resources/jndi.properties");
    mkdirSync(join(box.home, "resources"), { recursive: true });
    await rejection(
      deploy(
        proxy("In", inSequence(ONE_WAY) + address("jms:/alias?java.naming.provider.url=resources/jndi.properties")),
      ),
    );
    try {
      for (const name of ["north", "south"]) {
        writeFileSync(file, `queue.alias = ${name}`);
        await until(async () => (await send("In", "a")).status === 202 && box.queue(name)?.depth > 0);
      }
      writeFileSync(file, "queue.alias =");
      await until(() => box.logged().some((line) => line.includes("JMS names are not in use")));
      const { depth } = box.queue("south");
      expect((await send("In", "a")).status).to.equal(202);
      expect(box.queue("south").depth).to.equal(depth + 1);
    } finally {
      await box.clear();
      rmSync(file);
    }
  });

  it("puts a proxy without transports on the queue that jndi.properties names for it, unless it feeds that queue", async () => {
    await box.deploy("jndi.properties", "queue.Second = second\nqueue.Own = own");
    const bare = (name, uri) => `<proxy name="${name}"><target>${inSequence(ONE_WAY)}${address(uri)}</target></proxy>`;
    await deploy(bare("First", "jms:/Second"), bare("Second", backEnd.url), bare("Own", "jms:/Own"));
    await send("Own", "a");
    await send("First", "b");
    await until(() => texts().includes("b"));
    expect(box.queue("own")).to.include({ depth: 1, consumers: 0 });
  });

  it("answers FORCE_SC_ACCEPTED with 202 once the message is queued or taken, and not if it is refused", async () => {
    const accepted = inSequence('<property name="FORCE_SC_ACCEPTED" value="true" scope="axis2"/>');
    await deploy(
      proxy("Queued", `${accepted}<outSequence><send/></outSequence>${address("jms:/forced")}`),
      proxy("Sent", `${accepted}<outSequence><log/><send/></outSequence>${address(backEnd.url)}`),
    );
    expect([(await send("Queued", "a")).status, box.queue("forced").depth, (await send("Sent", "a")).status]).to.eql([
      202, 1, 202,
    ]);
    backEnd.answer = () => ({ status: 500 });
    expect((await send("Sent", "a")).status).to.equal(500);
  });

  it("queues the posts of one connection in order, whatever their size and number", async () => {
    await deploy(
      proxy("In", inSequence(ONE_WAY) + address("jms:/Out")),
      proxy("Out", inSequence(ONE_WAY) + address(backEnd.url), "jms"),
    );
    const bodies = Array.from({ length: 150 }, (_, index) => String(index).padEnd(index % 50 === 0 ? 200_000 : 5));
    const socket = connect(box.port, "127.0.0.1").resume();
    socket.write(
      bodies
        .map((body) => `POST /services/In HTTP/1.1\r\nHost: here\r\nContent-Length: ${body.length}\r\n\r\n${body}`)
        .join(""),
    );
    await until(() => texts().length === bodies.length).finally(() => socket.destroy());
    expect(texts().map((text) => [Number(text), text.length])).to.eql(
      bodies.map((body, index) => [index, body.length]),
    );
  });

  it("uses up no tries while a called back end answers 503", async () => {
    backEnd.answer = () => ({ status: texts().length <= 3 ? 503 : 200 });
    await deploy(proxy("Caller", inSequence(`<call>${address(backEnd.url)}</call><drop/>`), "jms"));
    for (const body of ["a", "b"]) await box.request("jms:Caller?exchangePattern=InOnly", { body });
    await until(() => texts().includes("b"));
    expect(texts()).to.eql(["a", "a", "a", "a", "b"]);
  });

  it("tries without end for -1 attempts, also from a failover store", async () => {
    backEnd.answer = () => ({ status: texts().length <= 10 ? 500 : 200 });
    await deploy(
      proxy("In", inSequence('<store messageStore="spare"/>')),
      '<messageStore name="spare"/><messageStore name="endless"/>',
      address(backEnd.url).replace("<endpoint", '<endpoint name="e"'),
      `<messageProcessor name="f" class="org.apache.synapse.message.processor.impl.failover.FailoverScheduledMessageForwardingProcessor" messageStore="spare">${parameters({ "message.target.store.name": "endless" })}</messageProcessor>`,
      `<messageProcessor name="p" class="${FORWARDER}" messageStore="endless" targetEndpoint="e">${parameters({ "max.delivery.attempts": -1, "client.retry.interval": 5 })}</messageProcessor>`,
    );
    for (const body of ["a", "b"]) await send("In", body);
    await until(() => texts().includes("b"));
    expect(texts()).to.eql([...Array(11).fill("a"), "b"]);
  });

  it("waits for a reply over JMS", async () => {
    await deploy(
      proxy("In", address("jms:/Quotes")),
      proxy("Quotes", inSequence(`${textOf("//sku", "$trp:Content-Type")}<respond/>`), "jms"),
    );
    expect(await send("In", "<sku>tea</sku>", "application/xml")).to.include({
      status: 200,
      text: "tea|application/xml",
    });
  });

  it("settles a message only after the back end's 2xx, whatever the fault sequence drops", async () => {
    backEnd.answer = ({ text }) => ({
      status: text === "poison" || (text === "flaky" && texts().length === 1) ? 500 : 200,
    });
    await deploy(
      proxy("In", inSequence(ONE_WAY) + address("jms:/Out")),
      proxy(
        "Out",
        `${address(backEnd.url)}<outSequence><send/></outSequence><faultSequence><drop/></faultSequence>`,
        "jms",
      ),
    );
    for (const body of ["flaky", "poison", "last"]) await send("In", body);
    await until(() => texts().includes("last"));
    expect(texts()).to.eql(["flaky", "flaky", "poison", "poison", "poison", "last"]);
    await until(() => box.queue("ActiveMQ.DLQ").depth === 1);
  });

  it("settles a message that the fault sequence has stored", async () => {
    backEnd.answer = () => ({ status: 400 });
    await deploy(
      proxy("Parker", `${address(backEnd.url)}<faultSequence><store messageStore="refused"/></faultSequence>`, "jms"),
      '<messageStore name="refused"/>',
    );
    await box.request("jms:Parker?exchangePattern=InOnly", { body: "a" });
    await until(() => box.queue("refused")?.depth === 1 && box.queue("Parker").depth === 0);
    expect(texts()).to.eql(["a"]);
  });

  it("forwards stored messages with their properties, and pauses while the back end is down", async () => {
    await backEnd.stop();
    await deploy(
      proxy(
        "In",
        inSequence(
          '<property name="target.endpoint" value="e"/><property name="uri.var.shop" expression="$url:shop"/><store messageStore="s"/>',
        ),
      ),
      `<messageStore name="s"/><messageProcessor name="p" class="${FORWARDER}" messageStore="s">${parameters({ "max.deliver.attempts": 1 })}</messageProcessor>`,
      `<endpoint name="e"><http uri-template="${backEnd.url}/{uri.var.shop}"/></endpoint>`,
    );
    for (const shop of ["north", "south"])
      expect((await send(`In?shop=${shop}`, `{"to":"${shop}"}`, "application/json")).status).to.equal(202);
    await until(async () => (await box.exec("bundle:diag")).includes("cannot be reached"));
    backEnd = await startBackEnd({ port: backEnd.port });
    await until(() => box.queue("s").depth === 0);
    expect(
      backEnd.requests.map(({ url, text, headers }) => [url, text, headers["content-type"], headers.synapsestate]),
    ).to.eql([
      ["/north", '{"to":"north"}', "application/json", undefined],
      ["/south", '{"to":"south"}', "application/json", undefined],
    ]);
  });

  it("stops a processor after its attempts, with the message still first", async () => {
    backEnd.answer = () => ({ status: 500 });
    await deploy(
      proxy("In", inSequence('<store messageStore="held"/>')),
      '<messageStore name="held"/>',
      address(backEnd.url).replace("<endpoint", '<endpoint name="e"'),
      `<messageProcessor name="p" class="${FORWARDER}" messageStore="held" targetEndpoint="e">${parameters({ "max.delivery.attempts": 2, "client.retry.interval": 10 })}</messageProcessor>`,
    );
    for (const body of ["a", "b"]) await send("In", body);
    await until(async () => /messageProcessor-p\W+Suspended/.test(await box.exec("camel:route-list")));
    backEnd.answer = () => ({});
    await box.exec("camel:route-resume messageProcessor-p");
    await until(() => box.queue("held").depth === 0);
    expect(texts()).to.eql(["a", "a", "a", "b"]);
  });

  it("starts a processor once another file defines its store", async () => {
    await rejection(
      box.deploy(
        "processor.xml",
        definitions(`<messageProcessor name="p" class="${FORWARDER}" messageStore="late" targetEndpoint="e"/>`),
      ),
    );
    await deploy(
      proxy("In", inSequence('<store messageStore="late"/>')),
      '<messageStore name="late"/>',
      address(backEnd.url).replace("<endpoint", '<endpoint name="e"'),
    );
    await send("In", "a");
    await until(() => texts().includes("a"));
  });

  it("samples a store into a sequence", async () => {
    await deploy(
      proxy("In", inSequence('<store messageStore="sampled"/>')),
      '<messageStore name="sampled"/>',
      `<sequence name="s"><send>${address(backEnd.url)}</send></sequence>`,
      `<messageProcessor name="p" class="org.apache.synapse.message.processors.sampler.SamplingProcessor" messageStore="sampled">${parameters({ sequence: "s", interval: 20 })}</messageProcessor>`,
    );
    for (const body of ["a", "b"]) await send("In", body);
    await until(() => box.queue("sampled").depth === 0);
    expect(texts()).to.eql(["a", "b"]);
  });
});
