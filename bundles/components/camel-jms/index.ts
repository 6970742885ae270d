import type { Bound, BundleContext, PrepareContext } from "caravanserai";
import { LibraryClass, OutboxRelay, registerComponent, registerNamed } from "caravanserai/camel-core";
import { JmsClient } from "caravanserai/jms-client";
import { JmsBean, LIBRARY_CLASSES } from "./beans.ts";
import { jmsComponent } from "./component.ts";
import { DEFAULT_BROKER } from "./options.ts";
import { outboxRelay } from "./outbox.ts";
import { rabbitComponents } from "./rabbitmq/components.ts";
import { RABBIT_FACTORIES } from "./rabbitmq/factories.ts";
import { asWritten, checkUrl } from "./settings.ts";

export const needs = { client: JmsClient } as const;

export function prepare(ctx: PrepareContext): void {
  checkUrl(ctx.config.get(DEFAULT_BROKER).brokerURL, { file: "etc/jms.cfg" }, (warning) => ctx.report(warning));
}

export function start(ctx: BundleContext, { client }: Bound<typeof needs>): void {
  const fallback = ctx.config.get(DEFAULT_BROKER);
  registerComponent(ctx.services, jmsComponent(client, fallback));
  for (const description of rabbitComponents(client)) registerComponent(ctx.services, description);
  for (const description of [...LIBRARY_CLASSES, RABBIT_FACTORIES])
    registerNamed(ctx.services, LibraryClass, description);
  ctx.services.register(OutboxRelay, outboxRelay(client));
  // What a Blueprint <reference> finds in ServiceMix: the container's default broker.
  ctx.services.register(
    ["javax.jms.ConnectionFactory", "jakarta.jms.ConnectionFactory"],
    new JmsBean(asWritten(fallback)),
  );
}
