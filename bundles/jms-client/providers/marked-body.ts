// An outside broker carries a JavaScript value as JSON. A property marks it, so that a route gets the value back.
import { bodyText, type Message } from "caravanserai/activemq-broker";

const MARK = "SeraiJsonValue";

export function markedAsJson(message: Message): Message {
  return { ...message, contentType: "application/json", properties: new Map(message.properties).set(MARK, true) };
}

export function restoreValue(message: Message): Message {
  if (!message.properties.has(MARK)) return message;
  const properties = new Map(message.properties);
  properties.delete(MARK);
  try {
    return { ...message, properties, contentType: undefined, body: { kind: "value", data: JSON.parse(bodyText(message.body)) } };
  } catch {
    // Another program has replaced the body and kept the properties.
    return { ...message, properties };
  }
}
