import type { Station } from "../spi/admin.ts";
import type { Component, Endpoint } from "../spi/component.ts";

/** The login, if there is one, ends at the last @. */
const HOST = /^[\w+.:-]*?([\w+.-]+):\/\/(?:[^/]*@)?([^/]+)/;
const LONGEST_STATION = 200;
const HTTP_URL = /\bhttp(s?)\d?:\/\/[^/:?]*(?::(\d+))?([^?]*)/;

/**
 * The name under which a route that sends to an endpoint and one that consumes it find each other, so that a release
 * keeps them together. A listener is reached under many host names, so only its port and path count.
 */
export function addressOf({ schemes }: Component, { uri, path }: Endpoint): string {
  const url = HTTP_URL.exec(uri);
  if (!url) return `${schemes[0]}:${path.replace(/^queue:/, "")}`;
  const [, secure, port = secure ? "443" : "80", resource = ""] = url;
  return `http:${port}${resource.replace(/\/+$/, "")}`;
}

/** An endpoint's place on the map. One that only transforms a message, or logs it, has none. */
export function stationOf(component: Component, endpoint: Endpoint): Station | undefined {
  if (component.station) return component.station(endpoint);
  const written = endpoint.label.split("?")[0]!.slice(0, LONGEST_STATION);
  const [, protocol, host] = HOST.exec(written) ?? [];
  // A server that is called is one place, whatever its paths. Each path that we serve is a source of its own.
  if (host && /[.:]/.test(host) && !component.consume && !component.staysInside)
    return { kind: "system", name: `${protocol}://${host}` };
  if (!component.consume) return undefined;
  return { kind: "system", name: HTTP_URL.exec(written)?.[0] ?? written.replace(/^([\w-]+):\/\/(?![^/]*[.:])/, "$1:") };
}
