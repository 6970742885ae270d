import type { Processor, RunningSite } from "caravanserai/camel-core";
import { permanent } from "caravanserai/internal";
import type { Given } from "./parameters.ts";

const MOST_CONNECTIONS = 256;

/** The endpoints of an operation's connections. Each is opened at its first use, and kept until the bundle stops. */
export function producersOf(
  site: RunningSite,
  uriOf: (connection: Given) => string,
): (connection: Given) => Promise<Processor> {
  const uris = new WeakMap<Given, string>();
  const producers = new Map<string, Promise<Processor>>();
  return (connection) => {
    const uri = uris.get(connection) ?? uriOf(connection);
    uris.set(connection, uri);
    if (!producers.has(uri) && producers.size >= MOST_CONNECTIONS)
      throw permanent(new Error(`An operation cannot use more than ${MOST_CONNECTIONS} different connections.`));
    if (!producers.has(uri)) producers.set(uri, site.producer(uri));
    return producers.get(uri)!;
  };
}
