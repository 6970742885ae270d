import { permanent } from "caravanserai/internal";
import type { Given } from "./parameters.ts";

const MOST_CONNECTIONS = 256;

/** An operation's connections. Each is opened at its first use, and kept until the bundle stops. */
export function perConnection<Address, Open>(
  addressOf: (connection: Given) => Address,
  open: (address: Address) => Open,
): (connection: Given) => Open {
  const known = new WeakMap<Given, Open>();
  const byAddress = new Map<string, Open>();
  function find(connection: Given): Open {
    const address = addressOf(connection);
    const key = JSON.stringify(address);
    if (!byAddress.has(key) && byAddress.size >= MOST_CONNECTIONS)
      throw permanent(new Error(`An operation cannot use more than ${MOST_CONNECTIONS} different connections.`));
    if (!byAddress.has(key)) byAddress.set(key, open(address));
    return byAddress.get(key)!;
  }
  return (connection) => {
    if (!known.has(connection)) known.set(connection, find(connection));
    return known.get(connection)!;
  };
}
