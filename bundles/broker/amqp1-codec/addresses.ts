import { DESTINATION_KINDS, formatDestination, parseDestination, type Destination } from "caravanserai/messages";

/** In the order of `DESTINATION_KINDS`, which is also that of the JMS mapping's numbers. */
const CAPABILITIES = ["queue", "topic", "temporary-queue", "temporary-topic"];

/** The descriptors of a source's filters. */
export const NO_LOCAL = 0x468c_0000_0003;
export const SELECTOR = 0x468c_0000_0004;

export function capabilityOf({ kind }: Destination): string {
  return CAPABILITIES[DESTINATION_KINDS.indexOf(kind)]!;
}

export function kindOf(capabilities: readonly string[] = []): Destination["kind"] {
  return DESTINATION_KINDS[CAPABILITIES.findIndex((capability) => capabilities.includes(capability))] ?? "queue";
}

/** A prefix such as `topic://` goes before the kind. */
export function destinationOf(address: string, kind: Destination["kind"] = "queue"): Destination {
  return parseDestination(address, kind);
}

export function addressOf(destination: Destination): string {
  return destination.kind === "queue" ? destination.name : formatDestination(destination);
}
