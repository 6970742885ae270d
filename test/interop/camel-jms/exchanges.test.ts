// rabbitmq:, spring-rabbitmq: and WSO2's transports on real RabbitMQ and Mosquitto, with amqplib at the other end.
import { connect } from "amqplib";
import { expect } from "chai";
import { conforms } from "../../support/conformance.ts";
import { freePort, rejection, until } from "../../support/index.ts";
import { escapeXml } from "../../support/route-xml.ts";
import { address, definitions, inSequence, ONE_WAY, proxy, startSynapse } from "../../support/synapse.ts";
import { post } from "../../support/http.ts";
import { startMosquitto } from "../peers/mosquitto.ts";
import { startRabbitMq } from "../peers/rabbitmq.ts";

const to = (uri) => `<to uri="${escapeXml(uri)}"/>`;
const route = (from, steps) => `<route><from uri="${escapeXml(from)}"/>${steps}</route>`;
const spring = (beans, ...routes) =>
  `<beans xmlns="http://www.springframework.org/schema/beans" xmlns:rabbit="http://www.springframework.org/schema/rabbit">
  ${beans}<camelContext xmlns="http://camel.apache.org/schema/spring">${routes.join("")}</camelContext></beans>`;
const parameters = (values) =>
  Object.entries(values)
    .map(([name, value]) => `<parameter name="${name}">${value}</parameter>`)
    .join("");

describe("RabbitMQ's exchanges", function () {
  this.timeout(120_000);
  let peer, box, model, channel, server, factory;

  async function take(queue) {
    let message;
    await until(async () => {
      message = await channel.get(queue, { noAck: true });
      return message;
    }, `a message in ${queue}`);
    return message;
  }
  async function received(mock, count = 1) {
    await until(() => box.mock(mock).received.length >= count, `mock:${mock}`);
    return box.mock(mock).received;
  }

  before(async () => {
    peer = await startRabbitMq();
    server = `127.0.0.1:${peer.port}`;
    factory = `<rabbit:connection-factory id="cf" host="127.0.0.1" port="${peer.port}" virtual-host="/"/>`;
    box = await startSynapse({ etc: { "synapse-values.cfg": `AMQPConnectionFactory = ${peer.url}\n` } });
    model = await connect(peer.url);
    channel = await model.createChannel();
  });
  afterEach(() => box.clear());
  after(async () => {
    await box?.stop();
    await model?.close();
    await peer?.end();
  });

  conforms(
    () => box,
    (name) => ({
      uri: `rabbitmq://${server}/?queue=${name}&autoDelete=false`,
      async send(text) {
        await channel.assertQueue(name);
        channel.sendToQueue(name, Buffer.from(text), { contentType: "text/plain" });
      },
      listsParked: false,
    }),
  );

  it("binds a queue, passes the key on, and lets no sender steer", async () => {
    const from = `rabbitmq://${server}/orders?exchangeType=topic&queue=billing&routingKey=order.*`;
    await box.deploy(
      "a.xml",
      spring(
        "",
        route(from, to("mock:in") + to(`rabbitmq://${server}/seen?exchangeType=fanout&queue=copies&autoDelete=false`)),
      ),
    );
    const headers = { lane: 3, "rabbitmq.EXCHANGE_OVERRIDE_NAME": "elsewhere" };
    channel.publish("orders", "other.key", Buffer.from("no"));
    channel.publish("orders", "order.new", Buffer.from("yes"), {
      headers,
      correlationId: "c1",
      contentType: "text/csv",
    });
    const [{ body, headers: seen }] = await received("in");
    expect([body, seen["rabbitmq.ROUTING_KEY"], seen.CamelRabbitmqExchangeName, seen.lane]).to.eql([
      "yes",
      "order.new",
      "orders",
      3,
    ]);
    await until(async () => (await peer.control("list_queues", "name")).stdout.includes("copies"), "the queue");
    const { content, fields, properties } = await take("copies");
    expect([String(content), fields.exchange, fields.routingKey]).to.eql(["yes", "seen", "order.new"]);
    expect(properties).to.deep.include({
      correlationId: "c1",
      deliveryMode: 2,
      contentType: "text/csv",
      headers: { lane: 3 },
    });
  });

  it("lets no HTTP caller choose the exchange or the key", async () => {
    const port = await freePort();
    const target = `rabbitmq://${server}/posted?queue=posted&routingKey=k&exchangePattern=InOnly`;
    await box.deploy("h.xml", spring("", route(`jetty:http://127.0.0.1:${port}/in`, to(target))));
    const steering = { "rabbitmq.ROUTING_KEY": "other", "rabbitmq.EXCHANGE_OVERRIDE_NAME": "amq.fanout" };
    await post(`http://127.0.0.1:${port}/in?rabbitmq.EXCHANGE_NAME=amq.topic`, "text/plain", "text", steering);
    expect((await take("posted")).fields).to.include({ exchange: "posted", routingKey: "k" });
  });

  it("keeps a queue that deletes itself, with its messages, through a redeploy and a suspension", async () => {
    const flow = (mock) =>
      spring(
        "",
        route(`rabbitmq://${server}/brief?queue=brief&autoDelete=true`, to(`mock:${mock}`)).replace(
          "<route>",
          '<route id="brief">',
        ),
      );
    await box.deploy("b.xml", flow("first"));
    await box.exec("camel:route-suspend brief");
    for (const text of ["1", "2"]) channel.publish("brief", "", Buffer.from(text), { contentType: "text/plain" });
    await channel.checkQueue("brief");
    await box.deploy("b.xml", flow("second"));
    await box.exec("camel:route-resume brief");
    expect((await received("second", 2)).map(({ body }) => body)).to.eql(["1", "2"]);
  });

  it("keeps a named queue and its messages when its consumer is gone", async () => {
    const flow = spring("", route(`rabbitmq://${server}/lasting?queue=lasting`, to("mock:lasting")));
    await box.deploy("l.xml", flow);
    await box.undeploy("l.xml");
    channel.publish("lasting", "", Buffer.from("kept"));
    expect(String((await take("lasting")).content)).to.equal("kept");
  });

  it("takes the virtual host from the endpoint and the server from the factory", async () => {
    await box.deploy(
      "v.xml",
      spring(factory, route("direct:vhost", to("rabbitmq:x?vhost=none&exchangePattern=InOnly"))),
    );
    expect((await rejection(box.request("direct:vhost", { body: "x" }))).message).to.contain('virtual host "none"');
  });

  it("obeys the headers for the exchange and for mandatory on every try", async () => {
    const header = (name, value) => `<setHeader name="CamelRabbitmq${name}"><constant>${value}</constant></setHeader>`;
    const retrying = `<onException><exception>java.lang.Exception</exception>
      <redeliveryPolicy maximumRedeliveries="1" redeliveryDelay="0"/></onException>`;
    const steps = header("ExchangeOverrideName", "amq.fanout") + header("Mandatory", true);
    const target = to("rabbitmq:usual?queue=usual&exchangePattern=InOnly");
    await box.deploy("o.xml", spring(factory, retrying, route("direct:other", steps + target)));
    expect((await rejection(box.request("direct:other", { body: "x" }))).message).to.contain(
      '"amq.fanout" has no queue',
    );
  });

  it("answers requests, and sends a message that keeps failing to the dead letter exchange", async () => {
    const dead =
      "deadLetterExchange=dlx&deadLetterQueue=dead&deadLetterRoutingKey=d&maximumRetryAttempts=2&retryDelay=10";
    await box.deploy(
      "c.xml",
      spring(
        factory,
        route("spring-rabbitmq:calls?queues=calls&routingKey=ask", "<setBody><simple>re: ${body}</simple></setBody>"),
        route("direct:ask", to("spring-rabbitmq:calls?routingKey=ask")),
        route(
          `spring-rabbitmq:calls?queues=failing&routingKey=fail&arg.queue.x-max-length=9&${dead}`,
          `${to("mock:tries")}<rollback/>`,
        ),
      ),
    );
    expect((await box.request("direct:ask", { body: "hello" })).body).to.equal("re: hello");
    channel.publish("calls", "fail", Buffer.from("bad"));
    const { content, properties } = await take("dead");
    expect([String(content), box.mock("tries").received.length]).to.eql(["bad", 2]);
    expect(properties.headers).to.have.property("dlqDeliveryFailureCause");
  });

  it("declares an exchange again that has gone, and says when no queue takes a mandatory message", async () => {
    const target = (options) => to(`rabbitmq:gone?exchangePattern=InOnly&routingKey=k${options}`);
    await box.deploy(
      "d.xml",
      spring(factory, route("direct:loose", target("")), route("direct:strict", target("&mandatory=true"))),
    );
    await box.request("direct:loose", { body: "1" });
    await channel.deleteExchange("gone");
    await box.request("direct:loose", { body: "2" });
    expect((await rejection(box.request("direct:strict", { body: "3" }))).message).to.contain(
      'no queue for the key "k"',
    );
    const misspelt = spring("", route("rabbitmq:x?qeue=a", to("mock:x")));
    expect((await rejection(box.deploy("e.xml", misspelt))).code).to.equal("OPTION_UNKNOWN");
    const timeout = '<setHeader name="rabbitmq.REQUEST_TIMEOUT"><constant>1</constant></setHeader>';
    const timed = spring(factory, route("direct:timed", timeout + to("rabbitmq:x")));
    expect((await rejection(box.deploy("t.xml", timed))).message).to.contain("neither sets nor obeys");
    const exclusive = spring(factory, route("spring-rabbitmq:x?queues=x&arg.queue.exclusive=true", to("mock:x")));
    expect((await rejection(box.deploy("f.xml", exclusive))).message).to.contain("x-single-active-consumer");
  });

  it("carries a message through Synapse's rabbitmq and mqtt transports", async () => {
    const mosquitto = await startMosquitto();
    const mqtt = {
      "mqtt.server.host.name": "127.0.0.1",
      "mqtt.server.port": mosquitto.port,
      "mqtt.topic.name": "hops",
    };
    const send = (uri) => `${ONE_WAY}<send>${address(uri)}</send>`;
    const rabbit = (queue) =>
      `rabbitmq:/S?rabbitmq.server.host.name=127.0.0.1&rabbitmq.server.port=${peer.port}&rabbitmq.queue.name=${queue}`;
    const named = {
      "rabbitmq.connection.factory": "AMQPConnectionFactory",
      "rabbitmq.queue.name": "hop",
      "rabbitmq.exchange.name": "hops",
    };
    const answer =
      '<payloadFactory media-type="json"><format>{"twice":[$1,$1]}</format><args><arg expression="$.n" evaluator="json"/></args></payloadFactory>';
    try {
      await channel.assertQueue("end");
      await box.deploy(
        "s.xml",
        definitions(
          proxy("In", inSequence(send(`${rabbit("hop")}&rabbitmq.exchange.name=hops`))),
          proxy(
            "Hop",
            inSequence(send(`mqtt:/S?${new URLSearchParams(mqtt).toString()}`)),
            "rabbitmq",
            parameters(named),
          ),
          proxy(
            "Out",
            inSequence(send(rabbit("end"))),
            "mqtt",
            parameters({ ...mqtt, "mqtt.content.type": "application/json" }),
          ),
          proxy("Ask", inSequence(`<call>${address(rabbit("rpc"))}</call><respond/>`)),
          `<sequence name="answer">${answer}<respond/></sequence>`,
          `<inboundEndpoint name="rpc" protocol="rabbitmq" sequence="answer"><parameters>${parameters({ "rabbitmq.connection.factory": "AMQPConnectionFactory" })}</parameters></inboundEndpoint>`,
        ),
      );
      await until(async () => {
        await post(`${box.base}/services/In`, "application/json", '{"n":1}');
        return (await channel.checkQueue("end")).messageCount > 0;
      }, "the message to pass");
      const { content, properties } = await take("end");
      expect([String(content), properties.contentType]).to.eql(['{"n":1}', "application/json"]);
      expect((await post(`${box.base}/services/Ask`, "application/json", '{"n":4}')).text).to.equal('{"twice":[4,4]}');
      await box.clear();
    } finally {
      await mosquitto.stop();
    }
  });
});
