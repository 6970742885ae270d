import type { Bound, BundleContext } from "caravanserai";
import { Broker } from "caravanserai/activemq-broker";
import { Connectors, Protocol } from "caravanserai/broker-connectors";
import { StompSession } from "./session.ts";

export const needs = { broker: Broker, connectors: Connectors } as const;

export async function start(ctx: BundleContext, { broker, connectors }: Bound<typeof needs>): Promise<void> {
  ctx.services.register(Protocol, {
    name: "STOMP",
    schemes: { stomp: "tcp", "stomp+nio": "tcp", "stomp+ssl": "tls", "stomp+nio+ssl": "tls" },
    webSocket: { subprotocols: ["v12.stomp", "v11.stomp", "v10.stomp", "stomp"], text: true },
    accept: (wire) => new StompSession(wire, broker, ctx.log),
  });
  await connectors.idle();
}
