import type { Socket } from "node:net";
import { Problem, type Logger } from "caravanserai";
import type { SslContext, TransportConnector } from "caravanserai/activemq-broker";
import type { Admission } from "./admission.ts";
import type { Protocol, Transport } from "./api.ts";
import type { Client } from "./client.ts";
import { SocketLink } from "./link.ts";
import { schemeOf, type Settings } from "./settings.ts";
import { FramedWire } from "./wire.ts";

/** Takes an accepted socket through its handshakes to its protocol. */
export type Doorway = (socket: Socket) => void;

export interface Site {
  readonly log: Logger;
  readonly admission: Admission;
  /** Also for a TLS socket that wraps the accepted one. */
  clientOf(socket: Socket): Client | undefined;
}

/** How a URI scheme is served. Only WebSocket has several protocols. */
export interface Service {
  readonly transport: Transport | "ws" | "wss";
  readonly protocols: readonly Protocol[];
}

export function serviceFor(definition: TransportConnector, registered: readonly Protocol[]): Service | undefined {
  if (definition.webSocket) {
    const protocols = registered.filter((protocol) => protocol.webSocket);
    return protocols.length > 0 ? { transport: definition.secure ? "wss" : "ws", protocols } : undefined;
  }
  const scheme = schemeOf(definition);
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

function plainDoorway(site: Site, protocol: Protocol): Doorway {
  return (socket) => {
    const client = site.clientOf(socket);
    if (client) client.wire = new FramedWire(client, socket, new SocketLink(socket), protocol);
    else socket.destroy();
  };
}

/** TLS, HTTP and WebSocket are loaded only by a connector that uses them. */
export async function buildDoorway(
  site: Site,
  definition: TransportConnector,
  service: Service,
  settings: Settings,
  keys: SslContext | undefined,
): Promise<Doorway> {
  const { transport, protocols } = service;
  let doorway = plainDoorway(site, protocols[0]!);
  if (transport.startsWith("http")) doorway = (await import("./web.ts")).httpDoorway(site, settings, protocols[0]!);
  if (transport.startsWith("ws"))
    doorway = await (await import("./web.ts")).webSocketDoorway(site, settings, protocols);
  return ["tls", "https", "wss"].includes(transport)
    ? (await import("./tls.ts")).behindTls(doorway, site, definition, settings, keys)
    : doorway;
}
