import { Problem } from "caravanserai";
import type { SslContext, TransportConnector } from "caravanserai/activemq-broker";
import type { Acceptor, Site } from "./acceptor.ts";
import type { Protocol, Transport } from "./api.ts";
import { SocketLink } from "./link.ts";
import type { Settings } from "./settings.ts";
import { FramedWire } from "./wire.ts";

/** How a URI scheme is served. Only WebSocket has several protocols. */
export interface Service {
  readonly transport: Transport | "ws" | "wss";
  readonly protocols: readonly Protocol[];
}

export function serviceFor(definition: TransportConnector, registered: readonly Protocol[]): Service | undefined {
  const { scheme } = definition;
  if (/^wss?(\+|$)/.test(scheme)) {
    const protocols = registered.filter((protocol) => protocol.webSocket);
    return protocols.length > 0 ? { transport: /^wss|\+ssl/.test(scheme) ? "wss" : "ws", protocols } : undefined;
  }
  const protocol = registered.find(({ schemes }) => Object.hasOwn(schemes, scheme));
  if (protocol) return { transport: protocol.schemes[scheme]!, protocols: [protocol] };
  const [base = ""] = scheme.split("+");
  const known = registered
    .flatMap(({ schemes }) => Object.keys(schemes))
    .filter((other) => other.split("+")[0] === base);
  if (known.length === 0) return undefined;
  throw new Problem("CONNECTOR_INVALID", {
    at: definition.at,
    message: `There is no scheme "${scheme}".`,
    hint: `Write one of ${known.join(", ")}.`,
  });
}

function plainAcceptor(site: Site, protocol: Protocol): Acceptor {
  return (socket) => {
    const client = site.clientOf(socket);
    if (client) client.wire = new FramedWire(client, socket, new SocketLink(socket), protocol);
    else socket.destroy();
  };
}

/** TLS, HTTP and WebSocket are loaded only by a connector that uses them. */
export async function buildAcceptor(
  site: Site,
  definition: TransportConnector,
  service: Service,
  settings: Settings,
  keys: SslContext | undefined,
): Promise<Acceptor> {
  const { transport, protocols } = service;
  let acceptor = plainAcceptor(site, protocols[0]!);
  if (transport.startsWith("http")) acceptor = (await import("./web.ts")).httpAcceptor(site, settings, protocols[0]!);
  if (transport.startsWith("ws"))
    acceptor = await (await import("./web.ts")).webSocketAcceptor(site, settings, protocols);
  return ["tls", "https", "wss"].includes(transport)
    ? (await import("./tls.ts")).behindTls(acceptor, site, definition, settings, keys)
    : acceptor;
}
