import type { Identity, Target } from "caravanserai/accounts";
import type { ConnectionOptions } from "caravanserai/activemq-broker";
import type { Peer } from "./api.ts";

const MOST_REMEMBERED = 10_000;
/** What each client was allowed to consume from. The broker asks only when a consumer opens. */
const sources = new WeakMap<Identity, Map<string, Target>>();

/** What `Broker.connect` should know of an admitted client. Whoever may read or write a destination may also bring it into being. */
export function actingAs(
  identity: Identity,
  peer: Peer,
): Pick<ConnectionOptions, "user" | "remoteAddress" | "authorise"> {
  const read = new Map<string, Target>();
  sources.set(identity, read);
  return {
    user: identity.name,
    remoteAddress: peer.remote,
    authorise(right, target) {
      if (right === "create")
        return identity.may("write", target) || identity.may("read", target) || identity.may("admin", target);
      const allowed = identity.may(right, target);
      if (allowed && right === "read" && read.size < MOST_REMEMBERED && !target.kind.startsWith("temp-"))
        read.set(`${target.kind} ${target.name}`, target);
      return allowed;
    },
  };
}

/** A destination that the client has consumed from and may no longer read. */
export function revokedSource(identity: Identity): Target | undefined {
  return [...(sources.get(identity)?.values() ?? [])].find((target) => !identity.may("read", target));
}
