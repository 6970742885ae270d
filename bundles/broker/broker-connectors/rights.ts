import type { Identity, Target } from "caravanserai/accounts";
import { DEAD_LETTER_QUEUE, originsOf, type ConnectionOptions, type Message } from "caravanserai/activemq-broker";
import type { Peer } from "./api.ts";

const MOST_REMEMBERED = 10_000;
/** What each client was allowed to consume from. The broker asks only when a consumer opens. */
const sources = new WeakMap<Identity, Map<string, Target>>();

export type Acting = Required<Pick<ConnectionOptions, "user" | "remoteAddress" | "authorise" | "mayReceive">>;

/** A deny follows every copy. The shared dead-letter queue holds everybody's messages, so there each needs its own right too. */
export function mayReceive(identity: Identity, message: Message): boolean {
  const { destination, originalDestination } = message;
  if (!originalDestination) return true;
  const shared = destination.kind === DEAD_LETTER_QUEUE.kind && destination.name === DEAD_LETTER_QUEUE.name;
  if (shared && !originalDestination.members && !identity.may("read", originalDestination)) return false;
  return !originsOf(message).some((origin) => identity.isDenied(origin));
}

/** What `Broker.connect` should know of an admitted client. Whoever may read or write a destination may also bring it into being. */
export function actingAs(identity: Identity, peer: Peer): Acting {
  const read = new Map<string, Target>();
  sources.set(identity, read);
  return {
    user: identity.name,
    remoteAddress: peer.remote,
    mayReceive: (message) => mayReceive(identity, message),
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
