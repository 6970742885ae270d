import { connect } from "node:net";
import { hostname, networkInterfaces } from "node:os";
import type { Broker, TransportConnector } from "caravanserai/activemq-broker";
import type { Connectors } from "caravanserai/broker-connectors";
import type { BrokerUrl } from "./address.ts";

const EVERYWHERE = new Set(["0.0.0.0", "::"]);
const LOOPBACK = new Set(["localhost", "127.0.0.1", "::1"]);
const PROBE_MS = 2000;
const DEFAULT_PORTS: Readonly<Record<string, number>> = {
  "amqp:": 5672,
  "amqps:": 5671,
  "amqp1:": 5672,
  "amqp1s:": 5671,
};

export function hostOf(server: URL): string {
  return server.hostname.replace(/^\[(.*)]$/, "$1").toLowerCase();
}

export function portOf(server: URL): number {
  return Number(server.port) || (DEFAULT_PORTS[server.protocol] ?? 61616);
}

function reaches(host: string, listening: string): boolean {
  if (host === listening.toLowerCase()) return true;
  if (LOOPBACK.has(host) || EVERYWHERE.has(host)) return LOOPBACK.has(listening) || EVERYWHERE.has(listening);
  const addresses = (): string[] =>
    Object.values(networkInterfaces())
      .flatMap((list) => list ?? [])
      .map(({ address }) => address);
  return EVERYWHERE.has(listening) && (host === hostname().toLowerCase() || addresses().includes(host));
}

/** The connector of the embedded broker that a URL names, unless it names other servers too. */
export function ownConnector(url: BrokerUrl, broker: Broker): TransportConnector | undefined {
  const schemes = url.kind === "rabbitmq" || url.kind === "amqp1" ? /^amqp/ : /^(tcp|nio|auto|ssl)\b/;
  const named = url.servers.map((server) =>
    broker.configuration.connectors.find(
      (connector) =>
        schemes.test(connector.scheme) && connector.port === portOf(server) && reaches(hostOf(server), connector.host),
    ),
  );
  return named.includes(undefined) ? undefined : named[0];
}

function accepts(server: URL): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect({ host: hostOf(server), port: portOf(server), timeout: PROBE_MS });
    const answer = (accepted: boolean) => (): void => {
      socket.destroy();
      resolve(accepted);
    };
    socket.once("connect", answer(true)).once("timeout", answer(false)).once("error", answer(false));
  });
}

/**
 * When another program has the port of a connector that is not open, for whatever reason, the URL could mean either
 * broker.
 */
export async function refuseToGuess(
  { servers }: BrokerUrl,
  { name, port }: TransportConnector,
  connectors: Connectors | undefined,
): Promise<void> {
  const isOpen = async (): Promise<boolean> => {
    await connectors?.idle();
    return connectors?.list().some((connector) => connector.name === name && connector.state === "open") ?? false;
  };
  // Asked twice, since it may have been our own connector that opened meanwhile and answered.
  if ((await isOpen()) || !(await accepts(servers[0]!)) || (await isOpen())) return;
  throw new Error(
    `It names the embedded broker's connector "${name}", but another program holds port ${port}. For the embedded broker, ` +
      "free the port or write vm://localhost; for the other program, change that connector in etc/activemq-broker.xml.",
  );
}
