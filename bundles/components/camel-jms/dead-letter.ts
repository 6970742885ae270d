// What a dead letter channel adds to its message, so that the parked list can show it and give it back.
import { DEAD_LETTER_CAUSE as CAUSE_PROPERTY, ORIGINAL_MESSAGE, routeExtras } from "caravanserai/activemq-broker";
import { DEAD_LETTER_CAUSE, DEAD_LETTER_ROUTE } from "caravanserai/camel-core";
import type { RouteAddress } from "caravanserai/delivery";
import type { Link } from "caravanserai/jms-client";
import { MessageEncoder, type Message } from "caravanserai/messages";
import type { Exchange } from "caravanserai/routes";
import { sourceOf } from "./transaction.ts";

const LONGEST_CAUSE = 4000;

/** Does nothing to the message of any other send. */
export function markDeadLetter(x: Exchange, letter: Message, link: Link): void {
  const cause = x.properties.get(DEAD_LETTER_CAUSE) as string | undefined;
  if (cause === undefined) return;
  letter.properties = new Map(letter.properties).set(CAUSE_PROPERTY, cause.slice(0, LONGEST_CAUSE));
  const route = x.properties.get(DEAD_LETTER_ROUTE) as RouteAddress | undefined;
  if (!route) return;
  const source = sourceOf(x.unit);
  if (source?.link === link) letter.originalDestination = source.jms.destination;
  if (!link.embedded) return;
  const extras = routeExtras(route);
  // The steps before the failure may have changed the message, and a replay takes it through them again.
  if (source) extras.set(ORIGINAL_MESSAGE, Buffer.from(new MessageEncoder().encode(source.jms)));
  letter.extras = extras;
}
