import { expect } from "chai";
import { startBrokerProcess } from "../../support/broker.ts";
import { until, writeFiles } from "../../support/index.ts";
import { stompClient } from "../../support/stomp.ts";
import { numbers } from "./support.ts";

const COUNT = 1500;

describe("a transacted route under kill -9", () => {
  it("sends each message on once, to both queues, in order", async () => {
    const server = await startBrokerProcess({ features: ["camel-core", "broker-stomp"], connectors: { stomp: "stomp" } });
    try {
      const sender = await stompClient(server.ports.stomp);
      for (const text of numbers(COUNT)) sender.write("SEND", { destination: "/queue/in", persistent: true }, text);
      await sender.end();
      writeFiles(server.home, {
        "deploy/move.xml": `<route xmlns="http://camel.apache.org/schema/spring">
          <from uri="jms:in?transacted=true"/><to uri="jms:left"/><delay><constant>1</constant></delay><to uri="jms:right"/><to uri="jms:topic:moved"/>
        </route>`,
      });
      for (let round = 0; round < 4; round++) {
        const watcher = await stompClient(server.ports.stomp);
        await watcher.request("SUBSCRIBE", { id: 1, destination: "/topic/moved" });
        await watcher.take(5);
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
  });
});
