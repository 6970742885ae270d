// Java refuses to send to another connection's temporary destination unless these topics have announced it.
import { createMessage, NO_BODY, topic, type Destination } from "caravanserai/activemq-broker";
import { DESTINATION, writeDestination, type Structure } from "caravanserai/openwire";
import { dispatchOf, type Outlet } from "./outlet.ts";
import type { Client } from "./client.ts";

const TOPICS: Readonly<Record<string, string>> = {
  "temp-queue": "ActiveMQ.Advisory.TempQueue",
  "temp-topic": "ActiveMQ.Advisory.TempTopic",
};

export function isTemporaryAdvisory(destination: Destination): boolean {
  return (destination.members ?? [destination]).every(
    ({ kind, name }) => kind === "topic" && Object.values(TOPICS).includes(name),
  );
}

export function watchTemporaries(client: Client, info: Structure<"ConsumerInfo">, watched: Destination): Outlet {
  const { server } = client;
  const close = server.broker.watchTemporaries((destination, exists) => {
    const name = TOPICS[destination.kind]!;
    if (!(watched.members ?? [watched]).some((member) => member.name === name)) return;
    const message = createMessage(topic(name), NO_BODY, { persistent: false, type: "Advisory" });
    const dispatch = dispatchOf(info, message, { ...server.dispatchId(message), textView: undefined });
    dispatch.message!.dataStructure = {
      type: "DestinationInfo",
      destination: writeDestination(destination),
      operation: exists ? DESTINATION.add : DESTINATION.remove,
    };
    client.send(dispatch);
  });
  return { close };
}
