import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { extract } from "tar";
import { amqpClient } from "../support/amqp.ts";
import { rejection, temporaryFolder, until } from "../support/index.ts";
import { mqttClient } from "../support/mqtt.ts";
import { sqsClient } from "../support/sqs.ts";

async function open(archive, alter = () => undefined) {
  const home = temporaryFolder();
  await extract({ file: join(import.meta.dirname, archive), cwd: home });
  alter(home);
  return startContainer({ home });
}

it("keeps the home of each release", () =>
  expect(readdirSync(import.meta.dirname)).to.include.members(["home-0.1.0.tar.gz", "home-0.2.0.tar.gz"]));

for (const archive of readdirSync(import.meta.dirname).filter((name) => name.endsWith(".tar.gz"))) {
  describe(`the stored ${archive}`, () => {
    let box, ports;
    const json = async (line) => JSON.parse(await box.exec(`${line} --json`));
    before(async () => {
      box = await open(archive);
      const connectors = box.container.services.get("serai.broker.Connectors");
      await connectors.idle();
      ports = Object.fromEntries(connectors.list().map(({ name, port }) => [name, port]));
    });
    after(() => box.stop());

    it("has its bundles, their earlier revisions, its features and its log levels", async () => {
      const word = () => box.container.services.get("stored.Greeter").word;
      expect(word()).to.equal("second");
      await box.exec("bundle:rollback greeter");
      expect(word()).to.equal("first");
      expect(
        box.container.bundles
          .list()
          .filter(({ state }) => state !== "Active")
          .map(({ name }) => name),
      ).to.eql(["idle"]);
      expect(await box.exec("feature:list --installed")).to.include("camel-csv");
      expect(await box.exec("log:get stored.logger")).to.include("DEBUG");
    });

    it("has its routes' keys and open groups", async () => {
      for (const order of ["A-1", "A-2"]) await box.request("direct:once", { body: order, headers: { order } });
      expect(box.mock("new").received.map(({ body }) => body)).to.eql(["A-2"]);
      await box.request("direct:collect", { body: "third", headers: { order: "A-1" } });
      const { body } = await until(() => box.mock("collected").received[0], "the group");
      expect(body).to.eql([
        { amount: 9007199254740993n, at: new Date("2026-12-31T23:00:00Z") },
        Buffer.from([0, 255]),
        "third",
      ]);
    });

    it("has its queues, its dead letter and its scheduled message", async () => {
      const orders = await json("activemq:browse orders");
      expect(orders.map(({ body, priority, properties }) => [body, priority, properties])).to.eql([
        ["Größe", 7, { amount: 12.5, rush: true }],
        ["last", 4, {}],
      ]);
      expect((await json("activemq:browse ActiveMQ.DLQ")).map(({ body }) => body)).to.eql(["expired"]);
      expect(await box.exec("activemq:scheduled")).to.include("later");
    });

    it("has its accounts and their rights", async () => {
      expect((await rejection(amqpClient(`amqp://ana:wrong@127.0.0.1:${ports.amqp}`))).message).to.include("403");
      const shop = await amqpClient(`amqp://shop1:secret@127.0.0.1:${ports.amqp}`);
      expect(await shop.refusal((channel) => channel.get("orders"))).to.equal(403);
      await shop.close();
    });

    it("has its AMQP bindings, MQTT session, retained message and SQS queue", async () => {
      const amqp = await amqpClient(`amqp://ana:stored%20password@127.0.0.1:${ports.amqp}`);
      await amqp.publish("prices", "eu.fr", "new");
      expect(await amqp.drain("prices.eu")).to.eql(["\x01\x02\x03", "new"]);
      await amqp.close();

      const login = { username: "ana", password: "stored password" };
      const display = await mqttClient(ports.mqtt, { ...login, clientId: "display", clean: false });
      expect([display.connack.sessionPresent, (await display.receive()).text]).to.eql([true, "21"]);
      await display.subscribe("plant/hall/#");
      expect(await display.receive()).to.include({ text: "21", retain: true });
      await display.end();

      const sqs = sqsClient(ports.sqs, await json("jaas:access-key-create ana"));
      const QueueUrl = sqs.urlOf("jobs.fifo");
      expect((await sqs.getQueueAttributes({ QueueUrl, AttributeNames: ["VisibilityTimeout"] })).Attributes).to.eql({
        VisibilityTimeout: "77",
      });
      expect((await sqs.take(QueueUrl)).map(({ Body }) => Body)).to.eql(["job"]);
      sqs.destroy();
    });

    if (archive !== "home-0.1.0.tar.gz")
      it("has its history of changes, its parked hand-over and its open saga", async () => {
        expect(await box.exec("deploy:history")).to.include("unfinished.xml");
        await box.exec("parked:replay --all --kind hand-over");
        const copy = await until(() => box.mock("audit").received[0], "the copy");
        expect(copy.body).to.eql({ order: "A-8", total: 12.5 });
        await box.clock.advance("36501d");
        const compensation = await until(() => box.mock("undone").received[0], "the compensation");
        expect(compensation.headers.order).to.equal("A-7");
      });

    it("opens when the shipped features have since gained one bundle and lost another", async () => {
      const later = await open(archive, (home) => {
        const file = join(home, "data/state.json");
        writeFileSync(file, readFileSync(file, "utf8").replaceAll("serai:json", "serai:withdrawn"));
      });
      const idle = later.container.bundles
        .list()
        .filter(({ state }) => state !== "Active")
        .map(({ name }) => name);
      await later.stop();
      expect(idle).to.eql(["idle"]);
    });
  });
}
