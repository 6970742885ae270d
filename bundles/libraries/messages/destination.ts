import { Problem } from "caravanserai";
import { splitList } from "caravanserai/internal";

export const DESTINATION_KINDS = ["queue", "topic", "temp-queue", "temp-topic"] as const;
export type DestinationKind = (typeof DESTINATION_KINDS)[number];

/**
 * Dots separate a name's segments. For consumers, `*` stands for one segment and a final `>` for all the rest, or none.
 */
export interface Destination {
  readonly kind: DestinationKind;
  readonly name: string;
  /** Makes it a composite: each member gets a copy of what is sent, and a consumer reads from all of them. */
  readonly members?: readonly Destination[];
}

export interface SubscriptionName {
  readonly name: string;
  /** It outlives its consumers and the process. */
  readonly durable: boolean;
  /** Several consumers split its messages, and the name is broker-wide rather than the client id's. */
  readonly shared?: boolean;
}

export function queue(name: string): Destination {
  return { kind: "queue", name };
}

export function topic(name: string): Destination {
  return { kind: "topic", name };
}

export function isQueue({ kind }: Destination): boolean {
  return kind === "queue" || kind === "temp-queue";
}

export function isTemporary({ kind }: Destination): boolean {
  return kind === "temp-queue" || kind === "temp-topic";
}

/** `queue://A.B`, or a comma list of such for a composite. */
export function formatDestination(destination: Destination): string {
  return destination.members?.map(formatDestination).join(",") ?? `${destination.kind}://${destination.name}`;
}

/** A lone member is returned as it is. */
export function composite(members: readonly Destination[]): Destination {
  if (members.length === 1) return members[0]!;
  const kind = members[0]?.kind ?? "queue";
  return {
    kind,
    name: members.map((member) => (member.kind === kind ? member.name : formatDestination(member))).join(","),
    members,
  };
}

/** Reads `A.B`, `topic://A.B` or `A,B,topic://C`. Options after a `?` are the caller's to take off first. */
export function parseDestination(written: string, kind: DestinationKind = "queue"): Destination {
  const members = splitList(written).map((part): Destination => {
    const match = /^(queue|topic|temp-queue|temp-topic):\/\/(.*)$/s.exec(part);
    return match ? { kind: match[1] as DestinationKind, name: match[2]! } : { kind, name: part };
  });
  if (members.length === 0) throw new Problem("DESTINATION_INVALID", { message: "A destination needs a name." });
  return composite(members);
}

export function isWildcard(name: string): boolean {
  return /(?:^|\.)(?:\*(?:\.|$)|>$)/.test(name);
}

/** Whether a pattern covers a name. Given a second pattern as the name, whether it covers all that this one does. */
export function matchesName(pattern: string, name: string): boolean {
  if (pattern === name) return true;
  const wanted = pattern.split(".");
  const segments = name.split(".");
  for (const [index, segment] of wanted.entries()) {
    if (segment === ">" && index === wanted.length - 1) return true;
    const actual = segments[index];
    if (actual === undefined || (segment === "*" ? actual === ">" : segment !== actual)) return false;
  }
  return wanted.length === segments.length;
}
