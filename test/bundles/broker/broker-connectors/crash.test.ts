import { expect } from "chai";
import { startBrokerProcess } from "../../../support/broker.ts";
import { until } from "../../../support/index.ts";
import { mqttClient } from "../../../support/mqtt.ts";
import { stompClient } from "../../../support/stomp.ts";

const ROUNDS = Number(process.env.CRASH_ROUNDS ?? 4);
const IN_FLIGHT = 50;
const PADDING = " ".repeat(500);

/** Sends each number to two queues in one transaction. */
async function loadStomp(port, state) {
  const client = await stompClient(port);
  const send = () => {
    const transaction = state.next++;
    client.write("BEGIN", { transaction });
    for (const destination of ["left", "right"])
      client.write("SEND", { destination, transaction, persistent: true }, `${transaction}${PADDING}`);
    client.write("COMMIT", { transaction, receipt: transaction });
  };
  client.onFrame = ({ headers }) => {
    state.confirmed.push(Number(headers["receipt-id"]));
    send();
    return true;
  };
  for (let count = 0; count < IN_FLIGHT; count++) send();
}

/** A QoS 2 publisher and subscriber that keep their half of each exchange over a reconnection, as the standard asks. */
async function loadMqtt(port, state) {
  const subscriber = await mqttClient(port, { clientId: "subscriber", clean: false });
  subscriber.onPacket = ({ cmd, messageId, payload }) => {
    if (cmd === "publish" && !state.held.has(messageId)) state.received.push(Number(String(payload)));
    if (cmd === "publish") state.held.add(messageId);
    else if (cmd === "pubrel") state.held.delete(messageId);
    else return false;
    subscriber.write({ cmd: cmd === "publish" ? "pubrec" : "pubcomp", messageId });
    return true;
  };
  subscriber.packets.splice(0).forEach(subscriber.onPacket);
  await subscriber.subscribe("numbers", 2);
  const publisher = await mqttClient(port, { clientId: "publisher", clean: false });
  const advance = (packet) => {
    state.open.set(packet.messageId, packet);
    publisher.write(packet);
  };
  const fill = () => {
    while (state.running && state.open.size < IN_FLIGHT)
      advance({
        cmd: "publish",
        topic: "numbers",
        qos: 2,
        messageId: (state.next % 60_000) + 1,
        payload: `${state.next++}${PADDING}`,
      });
  };
  publisher.onPacket = ({ cmd, messageId }) => {
    if (cmd === "pubrec") advance({ cmd: "pubrel", messageId });
    else state.open.delete(messageId);
    fill();
    return true;
  };
  for (const packet of state.open.values()) publisher.write(packet);
  fill();
}

describe("the broker's protocols under kill -9", () => {
  it("lose nothing that was confirmed, halve no transaction, keep the order, and deliver QoS 2 once", async function () {
    this.timeout(30_000 + ROUNDS * 15_000);
    const server = await startBrokerProcess({
      features: ["broker-stomp", "broker-mqtt"],
      connectors: { stomp: "stomp", mqtt: "mqtt" },
    });
    const stomp = { next: 0, confirmed: [] };
    const mqtt = { next: 0, running: true, open: new Map(), held: new Set(), received: [] };
    try {
      for (let round = 0; round < ROUNDS; round++) {
        const goals = [stomp.confirmed.length + 100, mqtt.received.length + 100 + ((round * 37) % 200)];
        await loadMqtt(server.ports.mqtt, mqtt);
        await loadStomp(server.ports.stomp, stomp);
        await until(() => stomp.confirmed.length > goals[0] && mqtt.received.length > goals[1]);
        await server.stop("SIGKILL");
        await server.start();
      }
      mqtt.running = false;
      await loadMqtt(server.ports.mqtt, mqtt);
      await until(() => mqtt.open.size === 0 && mqtt.received.at(-1) === mqtt.next - 1);
      expect(mqtt.received).to.deep.equal(Array.from({ length: mqtt.next }, (_, index) => index));
      const [left, right] = await Promise.all(
        ["left", "right"].map(async (destination) => {
          const client = await stompClient(server.ports.stomp);
          const numbers = [];
          client.onFrame = ({ text }) => {
            if (text !== "") numbers.push(Number(text));
            return text !== "";
          };
          client.write("SUBSCRIBE", { id: 0, destination, browser: true });
          await client.next();
          return numbers;
        }),
      );
      expect(left)
        .to.deep.equal(right)
        .and.to.deep.equal([...new Set(left)].sort((a, b) => a - b));
      const kept = new Set(left);
      expect(stomp.confirmed.filter((number) => !kept.has(number))).to.deep.equal([]);
    } finally {
      await server.stop();
    }
  });
});
