// STOMP, ours and Debian's ActiveMQ (KahaDB), each in its own process, with the same lean client over loopback: 1 KB
// messages from one producer to one consumer that acknowledges each, at most 1,000 between them. "In flight" is sends
// without a receipt. The median of three runs of 0.7 s in turns, after 1.2 s of warm-up.
import { startActiveMq } from "../interop/peers/activemq.ts";
import { startBrokerProcess } from "../support/broker.ts";
import { compare, stompPair } from "./lean-clients.ts";

export default async function* rows() {
  const [server, activeMq] = await Promise.all([
    startBrokerProcess({ features: ["broker-stomp"], connectors: { stomp: "stomp" } }),
    startActiveMq({ benchmark: true }),
  ]);
  try {
    for (const [name, persistent, inFlight, ratio] of [
      ["durable, 100 in flight", true, 100, 10],
      ["durable, 1 in flight", true, 1, 1],
      ["not persistent", false, 0, 2],
    ]) {
      const [ours, value] = await compare(
        [await stompPair(server.ports.stomp, { persistent }), await stompPair(activeMq.stompPort, { persistent })],
        inFlight,
      );
      yield { name: `STOMP, ${name}`, unit: "messages/s", ours, peer: { name: "ActiveMQ", value }, target: { ratio } };
    }
  } finally {
    await Promise.all([server.stop(), activeMq.kill()]);
  }
}
