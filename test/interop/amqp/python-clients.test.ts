import { expect } from "chai";
import { createMessage } from "../../../bundles/libraries/messages/message.ts";
import { clientOf } from "../../bundles/broker/activemq-broker/support.ts";
import { startBroker } from "../../support/broker.ts";
import { makeCertificate } from "../../support/certificates.ts";
import { startRabbitMq } from "../peers/rabbitmq.ts";
import { python } from "./python.ts";

describe("AMQP with Python's clients", () => {
  let box;
  let certificate;
  const proton = (scenario) => python("with_proton.py", scenario, `amqp://127.0.0.1:${box.ports.amqp}`);
  before(async () => {
    certificate = makeCertificate();
    const users = Object.entries({
      ana: ["pw", "queue://open.>, topic://open.>"],
      guest: ["guest", "queue://pika.>"],
    }).flatMap(([name, [password, names]]) => [
      `user.${name}.password = ${password}`,
      ...["read", "write"].map((right) => `user.${name}.${right} = ${names}`),
    ]);
    const inside = `<sslContext><sslContext keyStore="file:${certificate.pem}"/></sslContext>`;
    box = await startBroker({
      features: ["broker-amqp"],
      connectors: { amqp: "amqp", secure: "amqp+ssl" },
      inside,
      etc: { "users.cfg": users.join("\n") },
    });
  });
  after(() => box.stop());

  it("pika sees the transactions, confirms and tables that RabbitMQ shows it", async () => {
    const rabbit = await startRabbitMq();
    const expected = await python("with_pika.py", rabbit.port).finally(() => rabbit.end());
    expect(expected).to.eql([
      "unroutable",
      "headers True",
      "tx_rollback 0 0",
      "tx_commit 0 1",
      "closed 0 1",
      "transactions with confirms 406",
    ]);
    expect(await python("with_pika.py", box.ports.amqp)).to.eql(expected);
  });

  it("Proton gets back each kind of message, with and without TLS", async () => {
    const expected = [...Array(6).fill("True"), "quick"];
    expect(await proton("messages")).to.eql(expected);
    expect(
      await python("with_proton.py", "messages", `amqps://127.0.0.1:${box.ports.secure}`, certificate.certFile),
    ).to.eql(expected);
  });

  it("Proton keeps a durable subscription with a selector", async () =>
    expect(await proton("subscriptions")).to.eql(["rank 2"]));

  it("Proton is answered at a dynamic address", async () => {
    const { listen, connection } = clientOf(box.broker);
    const each = ({ message }) =>
      connection.send(
        createMessage(message.replyTo, { kind: "text", data: "answer" }, { correlationId: message.correlationId }),
      );
    listen("open.ask", { autoAck: true, each });
    expect(await proton("request")).to.eql(["answer"]);
  });

  it("Proton is told of a wrong password, a missing right and the lack of transactions", async () => {
    expect(await proton("refusals")).to.eql(["True", "amqp:unauthorized-access", "amqp:unauthorized-access"]);
    expect((await proton("transaction"))[0]).to.match(/^amqp:not-implemented This broker has no AMQP 1.0 transactions/);
  });
});
