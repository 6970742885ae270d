// Looks through the queues for the messages that `message:find` asks about.
import type { MessageStore, WaitingMessage } from "caravanserai/delivery";
import { formatDestination, headerNameOf, plainValue, type Message } from "caravanserai/messages";
import { DEAD_LETTER_CAUSE } from "./api/origins.ts";
import type { Broker } from "./api/session.ts";
import { readInTurns } from "./turns.ts";

const MOST_FOUND = 100;

/** A route wrote its headers' names as Camel's JMS component does, and other clients did not. */
function headerOf({ properties, correlationId, id }: Message, name: string): unknown {
  if (name === "JMSCorrelationID") return correlationId;
  if (name === "JMSMessageID") return id;
  if (properties.size === 0) return undefined;
  const wanted = name.toLowerCase();
  for (const [property, value] of properties)
    if (headerNameOf(property).toLowerCase() === wanted) return plainValue(value);
  return undefined;
}

export function queueSearch(broker: Broker): MessageStore {
  return {
    async search(matches, likely, signal) {
      const connection = broker.connect({ protocol: "vm" });
      const found: WaitingMessage[] = [];
      const unfinished: string[] = [];
      // When time is up, what was found so far is the answer, so the signal must not end the reading with an error.
      const searchIn = (place: string, state: WaitingMessage["state"], messages: Iterable<Message>): Promise<void> =>
        readInTurns(messages, undefined, (message) => {
          if (signal.aborted || found.length >= MOST_FOUND) {
            unfinished.push(place);
            return "enough";
          }
          if (message.properties.has(DEAD_LETTER_CAUSE) || !matches((name) => headerOf(message, name))) return "more";
          const { id, destination, timestamp } = message;
          found.push({
            place: state === "waiting" ? place : formatDestination(destination),
            id,
            state,
            since: timestamp || undefined,
          });
          return "more";
        });
      function* scheduled(): Iterable<Message> {
        for (const { message } of broker.admin.scheduled()) yield message;
      }
      const rank = ({ name }: { name: string }): number =>
        Number(!likely.some((uri) => uri.endsWith(`:${name}`) || uri.endsWith(`/${name}`)));
      const queues = broker.admin.queues().filter(({ kind, depth }) => kind === "queue" && depth > 0);
      try {
        // Small ones first, so that one huge queue does not use up the time of all others.
        for (const queue of queues.sort((one, other) => rank(one) - rank(other) || one.depth - other.depth)) {
          const destination = { kind: queue.kind, name: queue.name };
          await searchIn(formatDestination(destination), "waiting", connection.browse(destination));
        }
        await searchIn("the scheduled messages", "scheduled", scheduled());
      } finally {
        connection.close();
      }
      return { found, unfinished };
    },
  };
}
