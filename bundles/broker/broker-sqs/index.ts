import type { Bound, BundleContext } from "caravanserai";
import { Broker } from "caravanserai/activemq-broker";
import { Connectors, Protocol } from "caravanserai/broker-connectors";
import { Deduplication } from "./deduplication.ts";
import { Receivers } from "./receivers.ts";
import { serve } from "./server.ts";

export const needs = { broker: Broker, connectors: Connectors } as const;

export async function start(ctx: BundleContext, { broker, connectors }: Bound<typeof needs>): Promise<void> {
  const service = { broker, log: ctx.log, receivers: new Receivers(broker), deduplication: new Deduplication(broker) };
  ctx.onStop(() => service.receivers.close());
  ctx.services.register(Protocol, {
    name: "SQS",
    schemes: { sqs: "http", "sqs+ssl": "https" },
    serve: (request, response, peer) => serve(service, request, response, peer),
  });
  await connectors.idle();
}
