import type { Attributes } from "@opentelemetry/api";

/** Where a broker's or a database's URL points. One that is embedded, or that names several servers, gives nothing. */
export function serverAttributes(url: string): Attributes {
  if (!URL.canParse(url) || url.startsWith("vm:")) return {};
  const { hostname, port } = new URL(url);
  if (hostname === "" || hostname.includes(",")) return {};
  return { "server.address": hostname.replaceAll(/^\[|\]$/g, ""), "server.port": Number(port) || undefined };
}
