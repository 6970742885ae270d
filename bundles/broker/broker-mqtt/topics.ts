import { topic, type Destination, type DestinationKind } from "caravanserai/activemq-broker";
import { Reason, violation } from "./reasons.ts";

const SWAPPED: Record<string, string> = { "/": ".", ".": "/", "+": "*", "*": "+", "#": ">", ">": "#" };
const swap = (character: string): string => SWAPPED[character]!;
/** How an MQTT client answers a request whose reply-to is no topic. */
const OTHER_KIND = /^\$(queue|temp-queue|temp-topic)\/(.+)$/s;

/** Remembers the last answer, since a client mostly keeps to one topic. */
export function rememberingLast<K, V>(compute: (key: K) => V): (key: K) => V {
  let lastKey: K | undefined;
  let lastValue: V;
  return (key) => {
    if (key !== lastKey) {
      lastValue = compute(key);
      lastKey = key;
    }
    return lastValue;
  };
}

/** Where a message with this topic name goes. */
export const destinationOf: (name: string) => Destination = rememberingLast((name: string) => {
  if (name === "" || /[+#]/.test(name))
    throw violation(Reason.badTopic, "A message's topic must not be empty or hold + or #.");
  const [, kind, rest] = OTHER_KIND.exec(name) ?? [];
  return { kind: (kind ?? "topic") as DestinationKind, name: (rest ?? name).replaceAll(/[/.*>]/g, swap) };
});

// A * or > within a segment stays as it is, since a topic name may hold neither + nor #.
const topicNameOf = rememberingLast((name: string) => name.replaceAll(/[/.+#]/g, swap).replaceAll("\0", "\uFFFD"));

export function topicOf({ kind, name }: Destination): string {
  return kind === "topic" ? topicNameOf(name) : `$${kind}/${topicNameOf(name)}`;
}

export interface TopicFilter {
  readonly destination: Destination;
  readonly shared: boolean;
}

/** Nothing for a filter that is not well formed. */
export function parseFilter(written: string): TopicFilter | undefined {
  const shared = written.startsWith("$share/");
  const filter = shared ? /^\$share\/[^/+#]+\/(.+)$/s.exec(written)?.[1] : written;
  const levels = filter?.split("/") ?? [];
  const misplaced = levels.some((level, index) =>
    level === "#" ? index < levels.length - 1 : level !== "+" && /[+#]/.test(level),
  );
  return !filter || misplaced ? undefined : { destination: topic(filter.replaceAll(/[/.+*#>]/g, swap)), shared };
}
