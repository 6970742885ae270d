// STOMP with messages of 1 KB: `serai server`, ActiveMQ 6 and Artemis, with the same lean client. "In flight" is sends
// that wait for their receipt. broker-turns.ts has the method, and broker-peers.ts the peers' settings.
import { startBrokerProcess } from "../support/broker.ts";
import { startActiveMq6, startArtemis } from "./broker-peers.ts";
import { contender, sideBySide } from "./broker-turns.ts";
import { stompTraffic } from "./lean-clients.ts";

const WORKLOADS = [
  { name: "STOMP, durable, 1 in flight", ratio: 1 },
  { name: "STOMP, durable, 100 in flight", inFlight: 100, ratio: 2 },
  { name: "STOMP, durable, 100 connections", connections: 100, ratio: 2 },
  { name: "STOMP, not persistent", inFlight: Infinity, persistent: false, ratio: 2 },
];

export default function rows() {
  return sideBySide(WORKLOADS, {
    async ours({ environment }) {
      const product = { features: ["broker-stomp"], connectors: { stomp: "stomp" }, environment };
      const server = await startBrokerProcess(product);
      return contender(server, server.ports.stomp, stompTraffic);
    },
    async "ActiveMQ 6"(disk) {
      const server = await startActiveMq6(disk);
      return contender(server, server.ports.stomp, stompTraffic);
    },
    async Artemis(disk) {
      const server = await startArtemis(disk);
      return contender(server, server.port, stompTraffic);
    },
  });
}
