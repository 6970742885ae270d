// The ports that Synapse proxies and APIs are served on, and the event broker.
import { type Bound, type BundleContext, type PrepareContext } from "caravanserai";
import { Broker } from "caravanserai/activemq-broker";
import { SignIn } from "caravanserai/broker-connectors";
import { HttpServer, loadServerTls, loadTls } from "caravanserai/http-server";
import { thisWorker } from "caravanserai/internal";
import { SynapseTransport } from "caravanserai/synapse-xml";
import { synapseConfig } from "./config.ts";
import { serveEventing } from "./eventing/service.ts";

const EVENTING_NEEDS = { server: HttpServer, broker: Broker, signIn: SignIn } as const;

/** Subscriptions to events are served where the broker is, in the main process. */
export const needs = thisWorker ? { server: HttpServer } : EVENTING_NEEDS;

async function transportOf(ctx: BundleContext | PrepareContext): Promise<SynapseTransport> {
  const values = ctx.config.get(synapseConfig);
  const { host, port, httpsPort, maxRequestSize: maxBody } = values;
  const at = { file: "etc/synapse.cfg" };
  const tls = await loadServerTls(values, ctx.home.base, at, 'For back ends, set "backEndTrust".');
  const client = {
    certificate: undefined,
    privateKey: undefined,
    keyStore: values.backEndKeyStore,
    keyPassword: values.backEndKeyPassword,
    trust: values.backEndTrust,
  };
  return {
    http: { host, port, maxBody },
    https: tls && { host, port: httpsPort, maxBody, tls },
    backEndTls: await loadTls(client, ctx.home.base, at),
  };
}

export async function prepare(ctx: PrepareContext): Promise<void> {
  await transportOf(ctx);
}

export async function start(ctx: BundleContext, services: Bound<typeof EVENTING_NEEDS>): Promise<void> {
  const transport = await transportOf(ctx);
  if (!thisWorker) await serveEventing(ctx, services, transport, ctx.config.get(synapseConfig));
  ctx.services.register(SynapseTransport, transport);
}
