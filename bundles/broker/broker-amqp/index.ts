import { list, type Bound, type BundleContext } from "caravanserai";
import { Broker } from "caravanserai/activemq-broker";
import { Connectors, Protocol } from "caravanserai/broker-connectors";
import { Greeting } from "./greeting.ts";
import { deadLetterRouter } from "./v091/dead-letters.ts";
import { Topology } from "./v091/topology.ts";

export const needs = { broker: Broker, connectors: Connectors } as const;

export async function start(ctx: BundleContext, { broker, connectors }: Bound<typeof needs>): Promise<void> {
  const topology = new Topology(broker, ctx.log);
  ctx.onStop(() => topology.close());
  ctx.onStop(broker.routeDeadLetters(deadLetterRouter(topology)));
  // The other protocols have a later start level, or their first and last messages would miss the bound queues.
  ctx.onStop(broker.bindTopics((message) => topology.boundToTopic(message)));
  ctx.services.register(Protocol, {
    name: "AMQP",
    schemes: { amqp: "tcp", "amqp+nio": "tcp", amqps: "tls", "amqp+ssl": "tls", "amqp+nio+ssl": "tls" },
    options: {
      virtualHosts: list({
        // WSO2's one virtual host, which its users' jndi.properties name.
        default: "carbon",
        doc: "Further names, without a slash, that AMQP 0-9-1 clients may give for the broker's one virtual host.",
      }),
    },
    accept: (wire) => new Greeting(wire, topology),
  });
  await connectors.idle();
}
