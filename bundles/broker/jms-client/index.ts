// Connections to brokers, the embedded one and outside ones, behind one interface.
import type { Bound, BundleContext } from "caravanserai";
import { Broker } from "caravanserai/activemq-broker";
import { Connectors } from "caravanserai/broker-connectors";
import { thisWorker } from "caravanserai/internal";
import { Journal } from "caravanserai/journal";
import { parseBrokerUrl, requireAbility, type BrokerUrl } from "./address.ts";
import { JmsClient, type BrokerAddress, type Holder } from "./api.ts";
import { ReconnectingLink } from "./link.ts";
import { ownConnector, refuseToGuess } from "./own-connector.ts";
import type { Session, SessionEvents } from "./provider.ts";
import { connectEmbedded } from "./providers/embedded.ts";
import { Succession } from "./providers/succession.ts";
import { serveWorkers } from "./workers/host.ts";
import { connectFromWorker, isOwnBroker } from "./workers/remote-session.ts";

export * from "./address.ts";
export * from "./api.ts";
export * from "./topology.ts";

export const needs = { broker: { service: Broker, optional: true }, journal: Journal } as const;

function loadProvider({ kind }: BrokerUrl): Promise<{
  connect(server: URL, address: BrokerAddress, events: SessionEvents): Promise<Session>;
}> {
  if (kind === "amqp1") return import("./providers/amqp1/index.ts");
  return kind === "rabbitmq" ? import("./providers/rabbitmq.ts") : import("./providers/activemq.ts");
}

async function connectOutside(url: BrokerUrl, address: BrokerAddress, events: SessionEvents): Promise<Session> {
  const { connect } = await loadProvider(url);
  const failures: unknown[] = [];
  for (const server of url.servers) {
    let connected = false;
    try {
      const session = await connect(server, address, {
        blocked: events.blocked,
        lost: (cause) => connected && events.lost(cause),
      });
      connected = true;
      return session;
    } catch (error) {
      failures.push(error);
    }
  }
  throw new AggregateError(failures);
}

export function start(ctx: BundleContext, { broker }: Bound<typeof needs>): void {
  const links = new Map<string, ReconnectingLink>();
  const succession = new Succession();
  const leaving = new Set<Promise<unknown>>();
  ctx.onStop(async () => {
    await Promise.all([...links].map(([key, link]) => close(key, link)));
    await Promise.all(leaving);
  });

  /** A redeploy does not wait for an attempt on a host that never answers; a stop does. */
  function close(key: string, link: ReconnectingLink): Promise<void> {
    links.delete(key);
    const closing = link.close();
    const gone = Promise.allSettled([closing, link.gone()]).finally(() => leaving.delete(gone));
    leaving.add(gone);
    return closing;
  }

  function isOwn(url: BrokerUrl): boolean {
    if (url.kind === "embedded") return true;
    return thisWorker ? isOwnBroker(ctx, url.label) : broker !== undefined && ownConnector(url, broker) !== undefined;
  }

  async function reach(url: BrokerUrl): Promise<Broker> {
    if (!broker) throw new Error("The embedded broker is not running. See bundle:diag.");
    const connector = url.kind === "embedded" ? undefined : ownConnector(url, broker);
    if (!connector) return broker;
    await refuseToGuess(url, connector, ctx.services.get(Connectors));
    ctx.log.info(
      '%s is the connector "%s" of the embedded broker, so it is served in process.',
      url.label,
      connector.name,
    );
    return broker;
  }

  async function connect(url: BrokerUrl, address: BrokerAddress, events: SessionEvents): Promise<Session> {
    if (address.usesExchanges || !isOwn(url)) return connectOutside(url, address, events);
    if (thisWorker) return connectFromWorker(ctx, url.label, address.clientId, events);
    // With no wait where there need be none, so that the link is live as soon as it is open.
    const reached = url.kind === "embedded" && broker ? broker : await reach(url);
    return connectEmbedded(reached, succession, address.clientId, events);
  }

  function asServed(url: BrokerUrl): BrokerUrl {
    return url.kind !== "embedded" && isOwn(url) ? { ...url, kind: "embedded" } : url;
  }

  function open(address: BrokerAddress, { ctx: owner, scope }: Holder): ReconnectingLink {
    const parsed = parseBrokerUrl(address.url);
    // Stored sends find their link by its label, which must not be that of a link in process.
    const overSocket = { ...parsed, label: isOwn(parsed) ? `${parsed.label}#exchanges` : parsed.label };
    const served = (): BrokerUrl => (address.usesExchanges ? overSocket : asServed(parsed));
    const inProcess = served().kind === "embedded";
    const key = JSON.stringify([
      parsed.kind === "embedded" || parsed.servers.map(String),
      !inProcess && [address.user, address.password, address.queuePrefix, address.topicPrefix],
      address.clientId,
    ]);
    const link = links.get(key) ?? new ReconnectingLink(served, ctx, (events) => connect(parsed, address, events));
    const holder = { ctx: owner, scope };
    links.set(key, link);
    link.holders.add(holder);
    if (link.isDown) link.showState();
    scope.own(`connection to ${link.label}`, () => {
      link.holders.delete(holder);
      owner.setCondition(link.label, undefined);
      if (link.isDown) link.showState();
      ctx.afterChange(async () => {
        if (link.holders.size === 0 && links.get(key) === link) await close(key, link);
      });
    });
    return link;
  }

  if (!thisWorker)
    serveWorkers(ctx, succession, {
      isOwn: (url) => isOwn(parseBrokerUrl(url)),
      reach: (url) => reach(parseBrokerUrl(url)),
    });
  ctx.services.register(JmsClient, {
    open,
    require: (url, ability) => requireAbility(asServed(parseBrokerUrl(url)), ability),
    find: (label) => [...links.values()].find((link) => link.label === label),
  });
}
