// ActiveMQ's own Java client against `serai server` and against Debian's ActiveMQ (default KahaDB), one after the
// other. Each connection sends 1 KB messages one at a time to one queue, and one auto-acknowledging consumer takes
// them, at most
// 1,000 behind. A figure is the consumer's rate over 1.5 s, after 2.5 s of the same load. Persistent sends wait for the
// disk.
import { join } from "node:path";
import { startActiveMq, compileJava } from "../interop/peers/activemq.ts";
import { startBrokerProcess } from "../support/broker.ts";

const WORKLOADS = [
  { name: "Java client, durable, 100 connections", connections: 100, mode: "persistent", target: { ratio: 2 } },
  { name: "Java client, durable, 1 in flight", connections: 1, mode: "persistent", target: { ratio: 1 } },
  { name: "Java client, not persistent", connections: 1, mode: "transient" },
];

export default async function* rows() {
  const java = await compileJava(join(import.meta.dirname, "java"), { benchmark: true });
  const ours = await startBrokerProcess({ features: ["broker-openwire"], connectors: { tcp: "tcp" } });
  const peer = await startActiveMq({ benchmark: true });
  try {
    for (const [index, { name, connections, mode, target }] of WORKLOADS.entries()) {
      const rate = async (url) =>
        Number((await java.run("Rate", url, `rate${index}`, connections, mode, 2500, 1500)).at(-1));
      yield {
        name,
        unit: "messages/s",
        ours: await rate(`tcp://127.0.0.1:${ours.ports.tcp}`),
        peer: { name: "ActiveMQ", value: await rate(peer.url) },
        target,
      };
    }
  } finally {
    await Promise.all([ours.stop(), peer.kill()]);
  }
}
