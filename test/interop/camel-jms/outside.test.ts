import { connect } from "amqplib";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { brokerContract } from "../../bundles/components/camel-jms/contract.ts";
import {
  bodies,
  newProbe,
  numbers,
  received,
  routes,
  send,
  SENDER,
} from "../../bundles/components/camel-jms/support.ts";
import { freePort, rejection, until } from "../../support/index.ts";
import { startJavaClient } from "../openwire/client.ts";
import { startActiveMq } from "../peers/activemq.ts";
import { startRabbitMq } from "../peers/rabbitmq.ts";

async function withContainer(url, action) {
  newProbe();
  const box = await startContainer({ etc: { "jms.cfg": `brokerURL = ${url}\n` } });
  try {
    await box.deploy("sender.xml", SENDER);
    await action(box);
  } finally {
    await box.stop();
  }
}

describe("jms: on ActiveMQ", () => {
  let peer;
  before(async () => {
    peer = await startActiveMq();
  });
  describe("the contract", () => brokerContract(() => peer));
  after(() => peer.kill());

  it("keeps as dead letters a topic's message and a non-persistent one, which ActiveMQ would drop", async () => {
    await withContainer(peer.url, async (box) => {
      const failing = (name) => `from("jms:${name}?redeliveryPolicy.maximumRedeliveries=0").rollback()`;
      const dead = 'from("jms:ActiveMQ.DLQ").filter((x) => x.body === "dropped").to("mock:dead")';
      await box.deploy("flow.ts", routes(failing("topic:brief"), failing("light"), dead));
      for (const uri of ["jms:topic:brief", "jms:light?deliveryPersistent=false"]) await send(box, uri, "dropped");
      const origins = (await received(box, "dead", 2)).map(({ headers }) => headers.JMSOriginalDestination);
      expect(origins).to.have.members(["topic://brief", "queue://light"]);
    });
  });

  it("takes a percent sign in the URL's login as it is typed", async () => {
    await withContainer(peer.url.replace("//", "//ann:100%sure@"), async (box) => {
      await box.deploy("flow.ts", routes('from("jms:login.in").to("mock:out")'));
      await send(box, "jms:login.in", "through");
      expect((await received(box, "out", 1))[0].body).to.equal("through");
    });
  });

  it("finds the live member of a failover: URL, and relays Java's messages with their types", async () => {
    const java = await startJavaClient();
    await withContainer(`failover:(tcp://127.0.0.1:${await freePort()},${peer.url})?randomize=false`, async (box) => {
      await box.deploy("flow.ts", routes('from("jms:java.in").to("jms:java.out?useCompression=true")'));
      await java.run("Bodies.speak", peer.url, "java.in");
      expect(await java.run("Bodies.listen", peer.url, "java.out", 3, "lane")).to.deep.equal([
        "ready",
        "text:größe 🐪 Integer:3",
        "bytes:610062 Integer:3",
        "map:{quantity=Long:7} Integer:3",
      ]);
    }).finally(java.kill);
  });
});

describe("jms: on RabbitMQ", () => {
  let peer;
  before(async () => {
    peer = await startRabbitMq("max_message_size = 4000000");
  });
  describe("the contract", () => brokerContract(() => peer, { selectors: false }));
  after(() => peer.end());

  it("makes quorum queues, uses an operator's as it is, and answers a plain AMQP client", async () => {
    const model = await connect(peer.url);
    const channel = await model.createChannel();
    await channel.assertQueue("classic", { durable: true });
    await withContainer(peer.url, async (box) => {
      await box.deploy(
        "flow.ts",
        routes('from("jms:classic").to("mock:in").to("jms:made").setBody((x) => `${x.body}!`)'),
      );
      const replies = [];
      await channel.consume(
        "amq.rabbitmq.reply-to",
        (reply) => replies.push([String(reply.content), reply.properties.correlationId]),
        { noAck: true },
      );
      channel.sendToQueue("classic", Buffer.from("größe"), {
        contentType: "text/plain",
        headers: { lane: 3 },
        replyTo: "amq.rabbitmq.reply-to",
        correlationId: "k",
      });
      await until(() => replies.length > 0);
      expect(replies).to.deep.equal([["größe!", "k"]]);
      expect((await received(box, "in", 1))[0].headers).to.include({ lane: 3 });
    });
    channel.on("error", () => undefined);
    expect(await channel.assertQueue("made", { durable: true }).catch(String)).to.include("inequivalent arg");
    await model.close();
  });

  it("replies to a client's exclusive queue, with 64-bit headers whole", async () => {
    const model = await connect(peer.url);
    const channel = await model.createChannel();
    await channel.assertQueue("desk.replies", { exclusive: true, durable: false });
    await withContainer(peer.url, async (box) => {
      await box.deploy("flow.ts", routes('from("jms:ids").setBody((x) => String(x.headers.get("id")))'));
      const replies = [];
      await channel.consume("desk.replies", (reply) => replies.push(String(reply.content)), { noAck: true });
      const ids = Array.from({ length: 200 }, (_, index) => BigInt(index) - 2n ** 60n);
      for (const value of ids)
        channel.sendToQueue("ids", Buffer.alloc(999), {
          replyTo: "desk.replies",
          headers: { id: { "!": "long", value } },
        });
      await until(() => replies.length === ids.length);
      expect(replies).to.deep.equal(ids.map(String));
    });
    await model.close();
  });

  it("sends bodies of many frames, and refuses only the message that AMQP cannot carry", async () => {
    await withContainer(peer.url, async (box) => {
      await box.deploy("flow.ts", routes('from("jms:large").to("mock:out")'));
      expect((await rejection(send(box, "jms:large", "x", { JMSCorrelationID: "é".repeat(128) }))).message).to.include(
        "correlationId has more than 255 bytes",
      );
      expect((await rejection(send(box, "jms:large", "x", { note: "x".repeat(200_000) }))).message).to.include(
        "its headers take",
      );
      const sent = [131_064, 131_065, 3_000_000].map((size) => "0123456789".repeat(size).slice(0, size));
      for (const text of sent) await send(box, "jms:large", text);
      expect((await bodies(box, "out", 3)).map((text, index) => text === sent[index])).to.deep.equal([
        true,
        true,
        true,
      ]);
    });
  });

  it("refuses only the message that is larger than RabbitMQ takes, and repeats no other", async () => {
    await withContainer(peer.url, async (box) => {
      await box.deploy("flow.ts", routes('from("jms:sized").to("mock:out")'));
      const texts = [...numbers(10), "x".repeat(4_100_000), ...numbers(20).slice(10)];
      const ends = await Promise.allSettled(texts.map((text) => send(box, "jms:sized", text)));
      const refusals = ends.filter(({ reason }) => reason).map(({ reason }) => [reason.code, reason.permanent]);
      expect(refusals).to.deep.equal([["MESSAGE_TOO_LARGE", true]]);
      await send(box, "jms:sized", "end");
      expect(await bodies(box, "out", 21)).to.deep.equal([...numbers(20), "end"]);
    });
  });

  it("costs no message its delivery limit by taking it ahead of a slow route", async () => {
    const model = await connect(peer.url);
    const channel = await model.createConfirmChannel();
    await channel.assertQueue("limited", {
      durable: true,
      arguments: { "x-queue-type": "quorum", "x-delivery-limit": 2 },
    });
    for (const text of numbers(100)) channel.sendToQueue("limited", Buffer.from(text), { contentType: "text/plain" });
    await channel.waitForConfirms();
    await withContainer(peer.url, async (box) => {
      await box.deploy("flow.ts", routes('from("jms:limited").routeId("slow").delay(100).to("mock:out")'));
      for (let round = 1; round <= 4; round++) {
        await received(box, "out", box.mock("out").received.length + 4);
        await box.exec("camel:route-suspend slow");
        await until(async () => (await channel.checkQueue("limited")).consumerCount === 0);
        if (round < 4) await box.exec("camel:route-resume slow");
      }
      await until(
        async () => (await channel.checkQueue("limited")).messageCount + box.mock("out").received.length === 100,
      );
    });
    await model.close();
  });

  it("goes on consuming during an alarm, and takes it for an outage of sends", async () => {
    await withContainer(peer.url, async (box) => {
      await Promise.all(numbers(700).map((text) => send(box, "jms:backlog", text)));
      await peer.control("set_vm_memory_high_watermark", "0");
      const sends = [];
      try {
        await until(async () => {
          sends.push(send(box, "jms:backlog", "late").catch(String));
          return (await box.exec("bundle:diag")).includes("holds back sends");
        });
        expect((await rejection(send(box, "jms:backlog", "refused"))).name).to.equal("Outage");
        await box.deploy("flow.ts", routes('from("jms:backlog").to("mock:out")'));
        await received(box, "out", 700);
      } finally {
        await peer.control("set_vm_memory_high_watermark", "0.4");
        await Promise.all(sends);
      }
    });
  });

  it("makes a deleted queue again, for its producer and its consumer", async () => {
    const model = await connect(peer.url);
    const channel = await model.createChannel();
    await withContainer(peer.url, async (box) => {
      await send(box, "jms:fragile", "gone");
      await channel.deleteQueue("fragile");
      await send(box, "jms:fragile", "a");
      await box.deploy("flow.ts", routes('from("jms:fragile").to("mock:out")'));
      await received(box, "out", 1);
      await channel.deleteQueue("fragile");
      await until(async () => (await box.exec("bundle:diag")).includes("RabbitMQ cancelled the consumer of fragile"));
      await send(box, "jms:fragile", "b");
      expect(await bodies(box, "out", 2)).to.deep.equal(["a", "b"]);
    });
    await model.close();
  });
});
