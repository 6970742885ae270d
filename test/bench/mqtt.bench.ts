// MQTT 3.1.1 at QoS 1, ours and Mosquitto (no TCP delay, 1,000 in flight), each in its own process, with the same lean
// client over loopback: 1 KB messages from one publisher with 100 unacknowledged to one subscriber, at most 1,000
// between them. For a kept session we flush before each PUBACK and Mosquitto does not. The median of three runs of
// 0.7 s in turns, after 1.2 s of warm-up.
import { startMosquitto } from "../interop/peers/mosquitto.ts";
import { startBrokerProcess } from "../support/broker.ts";
import { compare, mqttPair } from "./lean-clients.ts";

export default async function* rows() {
  const server = await startBrokerProcess({ features: ["broker-mqtt"], connectors: { mqtt: "mqtt" } });
  const mosquitto = await startMosquitto(["set_tcp_nodelay true", "max_inflight_messages 1000"]);
  try {
    for (const [name, persistent] of [
      ["a kept session", true],
      ["a clean session", false],
    ]) {
      const [ours, value] = await compare(
        [await mqttPair(server.ports.mqtt, { persistent }), await mqttPair(mosquitto.port, { persistent })],
        100,
      );
      yield {
        name: `MQTT QoS 1, 100 in flight, to ${name}`,
        unit: "messages/s",
        ours,
        peer: { name: "Mosquitto", value },
        target: { ratio: 1 },
      };
    }
  } finally {
    await Promise.all([server.stop(), mosquitto.stop()]);
  }
}
