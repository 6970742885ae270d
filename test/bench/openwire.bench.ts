// Durable queues with a Java client in a JVM of its own: ActiveMQ's for `serai server` and for ActiveMQ 6, and
// Artemis's core client for Artemis. Each connection sends one message at a time. broker-turns.ts has the method, and
// broker-peers.ts the peers' settings.
import { startBrokerProcess } from "../support/broker.ts";
import { startActiveMq6, startArtemis, startJavaClient } from "./broker-peers.ts";
import { sideBySide } from "./broker-turns.ts";

const WORKLOADS = [1, 100].flatMap((kilobytes) =>
  [1, 10, 100].map((connections) => ({
    name: `Java client, ${kilobytes} KB, ${connections} ${connections === 1 ? "connection" : "connections"}`,
    connections,
    bytes: kilobytes * 1024,
    ratio: connections === 1 ? 1 : 2,
  })),
);

async function withClient(disk, server, kind, port) {
  const client = await startJavaClient(disk, kind, port);
  return { ...client, stop: () => client.stop().then(() => server.stop()) };
}

export default function rows() {
  return sideBySide(WORKLOADS, {
    async ours(disk) {
      const product = { features: ["broker-openwire"], connectors: { tcp: "tcp" }, environment: disk.environment };
      const server = await startBrokerProcess(product);
      return withClient(disk, server, "activemq", server.ports.tcp);
    },
    async "ActiveMQ 6"(disk) {
      const server = await startActiveMq6(disk);
      return withClient(disk, server, "activemq", server.ports.openwire);
    },
    async Artemis(disk) {
      const server = await startArtemis(disk);
      return withClient(disk, server, "artemis", server.port);
    },
  });
}
