// What Artemis cannot show: a broker of AMQP 1.0 without transactions, TLS, and exchanges on the embedded broker.
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { startBroker } from "../../../support/broker.ts";
import { makeCertificate } from "../../../support/certificates.ts";
import { rejection, temporaryFolder } from "../../../support/index.ts";
import { route, routesXml, to } from "../../../support/route-xml.ts";
import { serai } from "../../../support/serai.ts";
import { bodies, numbers, routes, send, SENDER } from "./support.ts";

describe("amqp: and rabbitmq: on our own broker's connector", () => {
  let other, certFile;
  const depth = (name) => other.broker.admin.destination({ kind: "queue", name })?.depth;
  before(async () => {
    const certificate = makeCertificate();
    ({ certFile } = certificate);
    other = await startBroker({
      features: ["broker-amqp"],
      connectors: { plain: "amqp", tls: "amqps" },
      inside: `<sslContext><sslContext keyStore="${certificate.pem}"/></sslContext>`,
    });
  });
  after(() => other.stop());

  it("commits without the broker's transactions, and sends nothing on a rollback", async () => {
    const box = await startContainer({ etc: { "jms.cfg": `brokerURL = amqp1://127.0.0.1:${other.ports.plain}\n` } });
    try {
      await box.deploy("sender.xml", SENDER);
      const moving = `from("amqp:in?transacted=true&redeliveryPolicy.maximumRedeliveries=0").to("amqp:out")
        .filter((x) => x.body === "2").rollback()`;
      const dead = 'from("amqp:ActiveMQ.DLQ").to("mock:dead")';
      await box.deploy("flow.ts", routes(moving, dead, 'from("amqp:out").to("mock:out")'));
      for (const text of numbers(5)) await send(box, "amqp:in", text);
      expect([await bodies(box, "out", 4), await bodies(box, "dead", 1)]).to.eql([["0", "1", "3", "4"], ["2"]]);
    } finally {
      await box.stop();
    }
  });

  it("finds the broker in the bundle's properties, and refuses those that it does not read", async () => {
    const { plain } = other.ports;
    const etc = {
      "main.cfg": `camel.component.amqp.host = 127.0.0.1\ncamel.component.amqp.port = ${plain}\n`,
      "boot.cfg": `amqphub.amqp10jms.remote-url = amqp://127.0.0.1:${plain}\n`,
      "rabbit.cfg": `spring.rabbitmq.host = 127.0.0.1\nspring.rabbitmq.port = ${plain}\n`,
      "unread.cfg": "camel.component.spring-rabbitmq.auto-declare = false\n",
    };
    const box = await startContainer({ etc });
    const deploy = (name, uri) => box.deploy(`${name}.xml`, routesXml(route(`direct:${name}`, to(uri))));
    try {
      const targets = { main: "amqp:named?", boot: "amqp:named?", rabbit: "spring-rabbitmq:default?routingKey=named&" };
      for (const [name, uri] of Object.entries(targets)) {
        await deploy(name, `${uri}exchangePattern=InOnly`);
        await box.request(`direct:${name}`, { body: name });
      }
      expect(depth("named")).to.equal(3);
      const { message } = await rejection(deploy("unread", "spring-rabbitmq:orders"));
      expect(message).to.contain("camel.component.spring-rabbitmq.autoDeclare is not read");
    } finally {
      await box.stop();
    }
  });

  it("uses TLS, but only with a broker that it trusts", async () => {
    const flow = route(
      "timer:once?repeatCount=1&delay=0",
      to(`amqp:secure?brokerURL=amqps://127.0.0.1:${other.ports.tls}`),
    );
    const run = (env) =>
      serai(["run", "--once", "flow.xml"], { cwd: temporaryFolder({ "flow.xml": routesXml(flow) }), env });
    const [refused] = await Promise.all([run({}), run({ NODE_EXTRA_CA_CERTS: certFile })]);
    expect(refused.stdout + refused.stderr).to.include("self-signed certificate");
    expect(depth("secure")).to.equal(1);
  });

  it("routes through an exchange of the container's own broker", async () => {
    const exchange = `rabbitmq://127.0.0.1:${other.ports.plain}/own?exchangeType=topic`;
    await other.deploy("sender.xml", SENDER);
    await other.deploy("flow.ts", routes(`from("${exchange}&routingKey=a.*").to("mock:own")`));
    for (const key of ["b.1", "a.1"]) await send(other, `${exchange}&routingKey=${key}`, key);
    expect(await bodies(other, "own", 1)).to.eql(["a.1"]);
  });
});
