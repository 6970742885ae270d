// Where a copy of a message has been. Rights follow it from there.
import { formatDestination, parseDestination, type Destination, type Message, type Value } from "caravanserai/messages";

export const DEAD_LETTER_QUEUE: Destination = { kind: "queue", name: "ActiveMQ.DLQ" };
/** The property that says why a message became a dead letter. */
export const DEAD_LETTER_CAUSE = "dlqDeliveryFailureCause";
/**
 * The extra in which a route that makes a dead letter may keep the message as it arrived, encoded. A retry sends that.
 */
export const ORIGINAL_MESSAGE = "broker.original";
/** The extra that holds what `originalDestination` was before a message became a dead letter. */
export const EARLIER_ORIGIN = "broker.origin";
/** The extra that lists any further origins, each as its kind and name. */
const FURTHER_ORIGINS = "broker.via";

type StoredOrigin = readonly [kind: Destination["kind"], name: string];

export function isDeadLetter({ properties }: Message): boolean {
  return properties.size > 0 && properties.has(DEAD_LETTER_CAUSE);
}

/** The destinations of which this message is a copy. A sender's own list, such as `A,B`, is none: it sent to each. */
export function originsOf({ originalDestination, extras }: Message): Destination[] {
  const earlier = extras?.get(EARLIER_ORIGIN) as string | undefined;
  const further = (extras?.get(FURTHER_ORIGINS) ?? []) as readonly StoredOrigin[];
  const origins = further.map(([kind, name]): Destination => ({ kind, name }));
  if (earlier !== undefined) origins.push(parseDestination(earlier));
  if (originalDestination) origins.push(originalDestination);
  return origins.filter(({ members }) => !members);
}

/** Extras that also name these origins. */
export function withOrigins(extras: Message["extras"], origins: readonly Destination[]): Map<string, Value> {
  const known = (extras?.get(FURTHER_ORIGINS) ?? []) as readonly StoredOrigin[];
  const all = [...known.map(([kind, name]) => ({ kind, name })), ...origins];
  const distinct = new Map(all.map((origin) => [formatDestination(origin), [origin.kind, origin.name]]));
  return new Map(extras).set(FURTHER_ORIGINS, [...distinct.values()]);
}
