// MQTT 3.1.1 at QoS 1 with messages of 1 KB: `serai server` and Mosquitto (no TCP delay, 1,000 in flight), with the
// same lean client. For a kept session we flush before each PUBACK and Mosquitto does not, so a slow disk is no
// comparison. broker-turns.ts has the method.
import { startMosquitto } from "../interop/peers/mosquitto.ts";
import { startBrokerProcess } from "../support/broker.ts";
import { contender, sideBySide } from "./broker-turns.ts";
import { mqttTraffic } from "./lean-clients.ts";

const WORKLOADS = [
  { name: "MQTT QoS 1, 100 in flight, to a kept session", inFlight: 100, ratio: 1 },
  { name: "MQTT QoS 1, 100 in flight, to a clean session", inFlight: 100, persistent: false, ratio: 1 },
];

export default function rows() {
  const starters = {
    async ours() {
      const server = await startBrokerProcess({ features: ["broker-mqtt"], connectors: { mqtt: "mqtt" } });
      return contender(server, server.ports.mqtt, mqttTraffic);
    },
    async Mosquitto() {
      const server = await startMosquitto(["set_tcp_nodelay true", "max_inflight_messages 1000"]);
      return contender(server, server.port, mqttTraffic);
    },
  };
  return sideBySide(WORKLOADS, starters, { slowDisk: false });
}
