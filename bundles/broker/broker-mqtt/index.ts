import type { Bound, BundleContext } from "caravanserai";
import { Broker } from "caravanserai/activemq-broker";
import { Connectors, Protocol } from "caravanserai/broker-connectors";
import { MqttClient, mqttOptions } from "./client.ts";
import { Sessions } from "./sessions.ts";

export const needs = { broker: Broker, connectors: Connectors } as const;

export async function start(ctx: BundleContext, { broker, connectors }: Bound<typeof needs>): Promise<void> {
  const sessions = new Sessions(broker, ctx.log);
  ctx.scope.own("MQTT sessions", () => sessions.close());
  const registration = ctx.services.register(Protocol, {
    name: "MQTT",
    schemes: { mqtt: "tcp", "mqtt+nio": "tcp", "mqtt+ssl": "tls", "mqtt+nio+ssl": "tls" },
    options: mqttOptions,
    webSocket: { subprotocols: ["mqtt", "mqttv3.1"] },
    accept: (wire) => new MqttClient(wire, broker, sessions),
  });
  // Its clients leave while the sessions can still send their wills.
  ctx.onStop(() => registration.unregister());
  await connectors.idle();
}
