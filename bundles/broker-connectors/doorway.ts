import type { Socket } from "node:net";
import type { Logger } from "caravanserai";
import type { SslContext } from "caravanserai/activemq-broker";
import type { Admission } from "./admission.ts";
import type { Protocol, Transport } from "./api.ts";
import type { Client } from "./client.ts";
import { SocketLink } from "./link.ts";
import type { Definition, Settings } from "./settings.ts";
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

export function serviceFor(scheme: string, registered: readonly Protocol[]): Service | undefined {
  if (scheme === "ws" || scheme === "wss") {
    const protocols = registered.filter((protocol) => protocol.webSocket);
    return protocols.length > 0 ? { transport: scheme, protocols } : undefined;
  }
  const protocol = registered.find(({ schemes }) => Object.hasOwn(schemes, scheme));
  return protocol && { transport: protocol.schemes[scheme]!, protocols: [protocol] };
}

function plainDoorway(site: Site, protocol: Protocol): Doorway {
  return (socket) => {
    const client = site.clientOf(socket);
    if (client) client.wire = new FramedWire(client, socket, new SocketLink(socket), protocol);
    else socket.destroy();
  };
}

/** TLS, HTTP and WebSocket are loaded only by a connector that uses them. */
export async function buildDoorway(site: Site, definition: Definition, service: Service, settings: Settings, keys: SslContext | undefined): Promise<Doorway> {
  const { transport, protocols } = service;
  let doorway = plainDoorway(site, protocols[0]!);
  if (transport.startsWith("http")) doorway = (await import("./web.ts")).httpDoorway(site, settings, protocols[0]!);
  if (transport.startsWith("ws")) doorway = await (await import("./web.ts")).webSocketDoorway(site, settings, protocols);
  return ["tls", "https", "wss"].includes(transport) ? (await import("./tls.ts")).behindTls(doorway, site, definition, settings, keys) : doorway;
}
