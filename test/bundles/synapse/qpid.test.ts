import { expect } from "chai";
import { rejection } from "../../support/index.ts";
import { startSynapse } from "../../support/synapse.ts";

describe("Qpid's spellings in jndi.properties", () => {
  let box;
  const lookUp = async (kind, value) => {
    await box.deploy("jndi.properties", `${kind}.it = ${value}`);
    return box.container.services.get("synapse.Jndi").lookup("it");
  };
  before(async () => {
    box = await startSynapse();
  });
  afterEach(() => box.clear());
  after(() => box.stop());

  for (const [written, brokerURL] of [
    ["/shop?brokerlist='127.0.0.1:1'", "amqp://127.0.0.1:1/shop"],
    [
      "?failover='roundrobin?cyclecount='2''&brokerlist='tcp://127.0.0.1:1?retries='5'&ssl='true';TCP://127.0.0.1:2'",
      "failover:(amqps://127.0.0.1:1/,amqp://127.0.0.1:2/)",
    ],
    [
      "/?brokerlist='tcp://127.0.0.1:1;tcp://127.0.0.1:2'&ssl='true'",
      "failover:(amqps://127.0.0.1:1/,amqps://127.0.0.1:2/)",
    ],
    ["/test?brokerlist='vm://:1'", "vm://localhost"],
  ]) {
    it(`finds the brokers of ${written}`, async () => {
      expect(await lookUp("connectionfactory", `amqp://ann:p%40ss@client${written}`)).to.include({
        brokerURL,
        username: "ann",
        password: "p@ss",
      });
    });
  }

  for (const list of ['"tcp://127.0.0.1:1"', "''", "'socket://127.0.0.1:1'", "'tcp://127.0.0.1:1,tcp://127.0.0.1:2'"]) {
    it(`refuses the brokerlist ${list}, and takes no other broker for it`, async () => {
      const { message } = await rejection(lookUp("connectionfactory", `amqp://ann:secret@client/?brokerlist=${list}`));
      expect(message)
        .to.contain('The brokerlist of the connection factory "it" cannot be read')
        .and.not.contain("secret");
    });
  }

  it("reads binding URLs", async () => {
    expect(await lookUp("destination", "BURL:direct://amq.direct//orders?durable='true'")).to.include({
      kind: "queue",
      name: "orders",
    });
    expect(await lookUp("destination", "topic://amq.topic/?routingkey='shop.orders'")).to.include({
      kind: "topic",
      name: "shop.orders",
    });
  });
});
