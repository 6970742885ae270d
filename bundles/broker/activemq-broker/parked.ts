// The broker's part in the parked list: its dead letters, and a place for those of sources that cannot keep their own.
import { Problem, type Services } from "caravanserai";
import {
  isInHand,
  mended,
  RouteReplay,
  type Mending,
  type DeadLetterQueue,
  type ParkedContent,
  type ParkedItem,
  type ParkedSource,
  type RouteAddress,
} from "caravanserai/delivery";
import {
  createMessage,
  decodeMessage,
  formatDestination,
  headerNameOf,
  plainValue,
  type Message,
  type Value,
} from "caravanserai/messages";
import type { BrokerAdmin, DeadLetter } from "./api/admin.ts";
import { DEAD_LETTER_CAUSE, DEAD_LETTER_QUEUE, ORIGINAL_MESSAGE } from "./api/origins.ts";
import type { Broker } from "./api/session.ts";
import { originalIdOf } from "./core/dead-letters.ts";
import { isPlain, mendedBody, plainBody, whyBodyIsFixed } from "./parked-bodies.ts";

const KIND = "message";
const LONGEST_CAUSE = 4000;
/** An edit would make a property of that name, and leave the header as it is. */
const FIXED_HEADER = /^JMS(?:Type|Priority|ReplyTo|XGroupID|MessageID|Timestamp|Expiration|DeliveryMode|Destination)$/;
const ROUTE_ID = "route.id";
const ROUTE_ADDRESS = "route.address";
const ROUTE_ORIGIN = "route.origin";

/** The extras of a dead letter that can be replayed into a route. */
export function routeExtras({ id, address }: RouteAddress): Map<string, Value> {
  return new Map([
    [ROUTE_ID, id],
    [ROUTE_ADDRESS, address],
  ]);
}

function routeOf({ extras }: Message): RouteAddress | undefined {
  const address = extras?.get(ROUTE_ADDRESS) as string | undefined;
  return address === undefined ? undefined : { id: extras!.get(ROUTE_ID) as string, address };
}

export function deadLetterQueue(broker: Broker): DeadLetterQueue {
  return {
    add({ body, headers, cause, origin, route }) {
      const properties = new Map([...headers].filter((header): header is [string, Value] => isPlain(header[1])));
      const contentType = properties.get("Content-Type") as string | undefined;
      properties.delete("Content-Type");
      properties.set(DEAD_LETTER_CAUSE, cause.slice(0, LONGEST_CAUSE));
      const fields = { properties, contentType, extras: routeExtras(route).set(ROUTE_ORIGIN, origin) };
      const letter = createMessage(DEAD_LETTER_QUEUE, { kind: "bytes", data: body }, fields);
      const connection = broker.connect({ protocol: "vm" });
      return new Promise<void>((resolve, reject) => {
        connection.send(letter, (error) => (error ? reject(error) : resolve()));
      }).finally(() => connection.close());
    },
  };
}

function contentOf({ properties, body, contentType, correlationId }: Message): ParkedContent {
  const named = [...properties].filter(([name]) => name !== DEAD_LETTER_CAUSE);
  const headers = Object.fromEntries(named.map(([name, value]) => [headerNameOf(name), plainValue(value)]));
  if (contentType !== undefined) headers["Content-Type"] = contentType;
  if (correlationId !== undefined) headers.JMSCorrelationID = correlationId;
  return { headers, body: plainBody(body) };
}

function asItArrived(letter: Message): Message {
  const arrived = letter.extras?.get(ORIGINAL_MESSAGE) as Buffer | undefined;
  return arrived ? decodeMessage(arrived) : letter;
}

/**
 * A sender's own properties never steer a component, so a replay passes on only those of Camel's that a source has set.
 */
function replayedContent(letter: Message, mending: Mending): ParkedContent {
  const { headers, body } = mended(contentOf(asItArrived(letter)), mending);
  const harmless = Object.entries(headers!).filter(
    ([name]) => !/^(Camel(?!File|Mqtt|BusinessKeys$)|org\.apache\.camel)/i.test(name),
  );
  return { headers: Object.fromEntries(harmless), body };
}

function mendedMessage(message: Message, { headers = {}, body }: Mending): Message {
  const { "Content-Type": contentType, JMSCorrelationID: correlationId, ...others } = headers;
  const written = new Map([...message.properties.keys()].map((name) => [headerNameOf(name), name]));
  const properties = new Map(message.properties);
  for (const [name, value] of Object.entries(others)) {
    properties.set(written.get(name) ?? name, isPlain(value) ? value : JSON.stringify(value));
  }
  return createMessage(message.destination, mendedBody(message.body, body), {
    ...message,
    properties,
    contentType: (contentType as string | undefined) ?? message.contentType,
    correlationId: (correlationId as string | undefined) ?? message.correlationId,
  });
}

function describe({ queue, key, origin, subscription, cause, time, message }: DeadLetter): ParkedItem {
  const route = routeOf(message)?.id;
  const from = origin ? formatDestination(origin) : (message.extras?.get(ROUTE_ORIGIN) as string | undefined);
  const tries = /^(?:It|Delivery) failed (\d+) time/.exec(cause)?.[1];
  return {
    id: idAt(queue, key),
    name: originalIdOf(message),
    origin: subscription === undefined ? (from ?? "a dead letter channel") : `${from} for ${subscription}`,
    route,
    cause,
    tries: tries === undefined ? undefined : Number(tries),
    parkedAt: time,
    location: `queue://${queue}`,
  };
}

function idAt(queue: string, key: number): string {
  return `${key}@${encodeURIComponent(queue)}`;
}

/** Whether a command of the parked list is working on this dead letter. */
export function isBeingReplayed(queue: string, key: number): boolean {
  return isInHand(KIND, idAt(queue, key));
}

function placeOf(id: string): { queue: string; key: number } {
  const [key, queue] = id.split("@");
  return { queue: decodeURIComponent(queue!), key: Number(key) };
}

function keysByQueue(ids: readonly string[]): Map<string, number[]> {
  const byQueue = new Map<string, number[]>();
  for (const { queue, key } of ids.map(placeOf)) {
    const keys = byQueue.get(queue) ?? [];
    keys.push(key);
    byQueue.set(queue, keys);
  }
  return byQueue;
}

export function parkedMessages(admin: BrokerAdmin, services: Pick<Services, "get">): ParkedSource {
  /** For one that has no queue to go back to. */
  async function replayIntoRoute({ queue, key, message }: DeadLetter, mending: Mending = {}): Promise<void> {
    const route = routeOf(message);
    const routes = services.get(RouteReplay);
    if (!route || !routes) {
      throw new Problem("PARKED_NOT_REPLAYED", {
        message: `The message ${message.id} stays in ${queue}: it is in flight, or has no queue, subscription or route to return to.`,
        hint: "activemq:move sends it to a queue of your choice.",
      });
    }
    await routes.run(route, replayedContent(message, mending));
    await admin.purge(queue, { keys: [key] });
  }

  return {
    kind: KIND,
    *list() {
      for (const letter of admin.deadLetters()) yield describe(letter);
    },
    content(id) {
      const { queue, key } = placeOf(id);
      const letter = admin.deadLetter(queue, key);
      if (!letter) return undefined;
      // What is shown is what a replay sends, so that an edit starts from that.
      const message = asItArrived(letter.message);
      return { ...contentOf(message), fixed: whyBodyIsFixed(message.body) };
    },
    async replay(ids) {
      const failures: unknown[] = [];
      for (const [queue, keys] of keysByQueue(ids)) {
        await admin.retry(queue, { keys });
        for (const key of keys) {
          const left = admin.deadLetter(queue, key);
          if (left) await replayIntoRoute(left).catch((error: unknown) => failures.push(error));
        }
      }
      if (failures.length > 0) throw failures[0];
    },
    async replayMended(id, mending) {
      const fixed = Object.keys(mending.headers ?? {}).find((name) => FIXED_HEADER.test(name));
      if (fixed !== undefined) {
        const message = `${fixed} cannot be edited: of the JMS headers, only JMSCorrelationID can.`;
        throw new Problem("PARKED_NOT_REPLAYED", { message, hint: "It stays parked, as it was." });
      }
      const { queue, key } = placeOf(id);
      await admin.retry(queue, { keys: [key] }, (message) => mendedMessage(message, mending));
      const left = admin.deadLetter(queue, key);
      if (left) await replayIntoRoute(left, mending);
    },
    async discard(ids) {
      let held = 0;
      const onLeft = (): number => held++;
      for (const [queue, keys] of keysByQueue(ids)) await admin.purge(queue, { keys, onLeft });
      if (held > 0) {
        const message = `A consumer holds ${held} of these dead letters, which stay. The others are discarded.`;
        throw new Problem("DESTINATION_IN_USE", { message });
      }
    },
  };
}
