import type { Component, Endpoint } from "../spi/component.ts";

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
