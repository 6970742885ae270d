import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { startBrokerProcess } from "../../../support/broker.ts";
import { seraiProgram, until, writeFiles } from "../../../support/index.ts";
import { stompClient } from "../../../support/stomp.ts";
import { redelivery } from "../../broker/activemq-broker/support.ts";
import { numbers } from "./support.ts";

const ROUNDS = 4;
const PER_ROUND = 100;
const COUNT = ROUNDS * PER_ROUND;

describe("a transacted route under kill -9", () => {
  it("sends each message on once, to both queues, in order", async () => {
    const server = await startBrokerProcess({
      features: ["camel-core", "broker-stomp"],
      connectors: { stomp: "stomp" },
    });
    try {
      writeFiles(server.home, {
        "deploy/move.xml": `<route xmlns="http://camel.apache.org/schema/spring">
          <from uri="jms:in?transacted=true"/><to uri="jms:left"/><delay><constant>1</constant></delay><to uri="jms:right"/><to uri="jms:topic:moved"/>
        </route>`,
      });
      for (let round = 0; round < ROUNDS; round++) {
        // Each round brings its own messages after it has subscribed, so the route cannot finish before anyone watches.
        const client = await stompClient(server.ports.stomp);
        await client.request("SUBSCRIBE", { id: 1, destination: "/topic/moved" });
        const texts = numbers(COUNT).slice(round * PER_ROUND, (round + 1) * PER_ROUND);
        await Promise.all(
          texts.map((text) => client.request("SEND", { destination: "/queue/in", persistent: true }, text)),
        );
        await client.take(5);
        await server.stop("SIGKILL");
        await server.start();
      }
      for (const name of ["left", "right"]) {
        const reader = await stompClient(server.ports.stomp);
        await reader.request("SUBSCRIBE", { id: 1, destination: `/queue/${name}` });
        await until(() => reader.frames.at(-1)?.text === String(COUNT - 1), "the last message");
        expect(reader.frames.map(({ text }) => text)).to.deep.equal(numbers(COUNT));
        await reader.end();
      }
    } finally {
      await server.stop();
    }
  }).timeout(120_000);
});

describe("a message whose route kills the process", () => {
  const FLOW = `import { appendFileSync } from "node:fs";
    import { from } from "caravanserai/routes";
    const wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
    const handle = (x) => {
      if (x.body === "poison") process.kill(process.pid, "SIGKILL");
      appendFileSync("HOME/done", x.body + "#" + x.headers.get("JMSXDeliveryCount") + "\\n");
    };
    export const routes = [
      from("jms:quick").process(handle),
      from("jms:wide?concurrentConsumers=4").process(async (x) => { await wait(x.body === "poison" ? 20 : 60); handle(x); }),
      from("jms:held").to("seda:later"),
      from("seda:later").process(async (x) => { await wait(x.body === "poison" ? 300 : 1); handle(x); }),
    ];`;

  // How soon it is singled out depends on which of the others happened to be under way, so these are the most.
  for (const [queue, mostCrashes] of Object.entries({ quick: 3, wide: 4, held: 5 }))
    it(`becomes a dead letter, and those beside it use up no try (${queue})`, async () => {
      const server = await startBrokerProcess({
        features: ["camel-core", "broker-stomp"],
        connectors: { stomp: "stomp" },
        inside: redelivery('maximumRedeliveries="1"'),
      });
      const sender = await stompClient(server.ports.stomp);
      for (const text of ["a", "b", "poison", "c", "d", "e"])
        sender.write("SEND", { destination: `/queue/${queue}`, persistent: true }, text);
      await sender.end();
      await server.stop();
      writeFiles(server.home, { "deploy/flow.ts": FLOW.replace("HOME", server.home) });
      const done = () =>
        [
          ...new Set(
            existsSync(join(server.home, "done"))
              ? readFileSync(join(server.home, "done"), "utf8").trim().split("\n")
              : [],
          ),
        ].sort((a, b) => a.localeCompare(b));
      const settled = async () =>
        done().length >= 5 && (await server.exec(`jms:count ${queue}`).catch(() => "")).trim() === "0";
      let crashes = 0;
      let child;
      try {
        for (; crashes < 8; crashes++) {
          child = spawn(process.execPath, [seraiProgram, "server", "--home", server.home], { stdio: "ignore" });
          await until(async () => child.signalCode !== null || (await settled()), "a crash, or an empty queue");
          if (child.signalCode === null) break;
        }
        expect(crashes).to.be.within(3, mostCrashes);
        expect(done()).to.deep.equal(["a#1", "b#1", "c#1", "d#1", "e#1"]);
        const letters = JSON.parse(await server.exec("activemq:browse ActiveMQ.DLQ --json"));
        expect(letters.map(({ body, properties }) => [body, properties.dlqDeliveryFailureCause])).to.deep.equal([
          ["poison", "Delivery failed 2 times: the container died while it was being processed."],
        ]);
      } finally {
        child.kill("SIGKILL");
      }
    }).timeout(120_000);
});
