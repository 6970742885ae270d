import { connect } from "amqplib";
import { expect } from "chai";
import { post, startBackEnd } from "../support/http.ts";
import { until } from "../support/index.ts";
import { address, definitions, inSequence, ONE_WAY, proxy, startSynapse } from "../support/synapse.ts";
import { startRabbitMq } from "./peers/rabbitmq.ts";

describe("Synapse with a Qpid URL of an outside broker", function () {
  this.timeout(120_000);
  let rabbit, box, backEnd;
  before(async () => {
    [rabbit, box, backEnd] = await Promise.all([startRabbitMq(), startSynapse(), startBackEnd()]);
  });
  after(() => Promise.all([box.stop().finally(rabbit.end), backEnd.stop()]));

  it("stores orders there, and forwards them in order", async () => {
    await box.deploy(
      "jndi.properties",
      `connectionfactory.QueueConnectionFactory = amqp://guest:guest@client/?brokerlist='tcp://127.0.0.1:${rabbit.port}'
destination.Out = orders; {create:always}`,
    );
    await box.deploy(
      "in.xml",
      definitions(
        proxy(
          "In",
          inSequence(ONE_WAY) + address("jms:/Out?transport.jms.ConnectionFactoryJNDIName=QueueConnectionFactory"),
        ),
      ),
    );
    const orders = ["<a/>", "<b/>", "<c/>"];
    for (const order of orders)
      expect((await post(`${box.base}/services/In`, "application/xml", order)).status).to.equal(202);
    const model = await connect(rabbit.url);
    const { messageCount } = await (await model.createChannel()).checkQueue("orders").finally(() => model.close());
    expect([messageCount, box.queue("orders")]).to.eql([3, undefined]);
    await box.deploy("out.xml", definitions(proxy("Out", address(backEnd.url), "jms")));
    await until(() => backEnd.requests.length === 3);
    expect(backEnd.requests.map(({ text, headers }) => [text, headers["content-type"]])).to.eql(
      orders.map((order) => [order, "application/xml"]),
    );
  });

  for (const [login, virtualHost, reason] of [
    ["guest:wrong", "", /login|ACCESS.REFUSED/i],
    ["guest:guest", "carbon", /virtual host/i],
  ]) {
    it(`answers 503, and says why, when ${login} at /${virtualHost} is refused`, async () => {
      await box.clear();
      await box.deploy(
        "jndi.properties",
        `connectionfactory.QueueConnectionFactory = amqp://${login}@client/${virtualHost}?brokerlist='127.0.0.1:${rabbit.port}?retries='5''`,
      );
      await box.deploy("in.xml", definitions(proxy("In", inSequence(ONE_WAY) + address("jms:/Out"))));
      expect((await post(`${box.base}/services/In`, "application/xml", "<a/>")).status).to.equal(503);
      expect(await box.exec("bundle:diag")).to.match(reason);
    });
  }
});
