// Sends that wait in a database's outbox, so that they commit with its rows.
import { decodeMessage, MessageEncoder } from "caravanserai/activemq-broker";
import type { OutboxEntry, OutboxRelay } from "caravanserai/camel-core";
import type { JmsClient, Link, Outgoing } from "caravanserai/jms-client";

const encoder = new MessageEncoder();

export function outboxEntry(link: Link, outgoing: Outgoing): OutboxEntry {
  // A message that a crash makes leave twice has the same id both times.
  outgoing.message.id ||= link.nextId();
  encoder.reset();
  const record = Buffer.from(encoder.encode(outgoing.message));
  return { target: link.label, record, embedded: link.embedded, send: () => link.send(outgoing) };
}

export function outboxRelay(client: JmsClient): OutboxRelay {
  return { send: (target, record) => client.find(target)?.send({ message: decodeMessage(record) }) };
}
