import { choice, flag, integer, list, Problem, text, type Values } from "caravanserai";
import type { Endpoint } from "caravanserai/camel-core";

export const OPTIONS = {
  brokerUrl: text({
    aliases: ["host"],
    default: "tcp://localhost:1883",
    doc: "tcp://, ssl://, ws:// or wss://, with host and port.",
  }),
  userName: text({ doc: "The login." }),
  password: text({ secret: true, doc: "Its password." }),
  customWebSocketHeaders: text({
    doc: "A bean that holds further headers, by name, for the request that opens a WebSocket.",
  }),
  clientId: text({
    doc: "Names the session on the broker. By default a consumer gets one of its own, which is kept under data/.",
  }),
  cleanSession: flag({ aliases: ["cleanStart"], doc: "The broker keeps nothing for a consumer while it is away." }),
  sessionExpiryInterval: integer({
    default: 604_800,
    min: 0,
    max: 0xffffffff,
    doc: "MQTT 5: how many seconds the broker keeps the session of a consumer that is away.",
  }),
  qos: choice(["0", "1", "2", "AtMostOnce", "AtLeastOnce", "ExactlyOnce"], {
    aliases: ["qualityOfService"],
    default: "1",
    doc: "The quality of service. At 1 and 2 a consumer acknowledges after the route.",
  }),
  retained: flag({ aliases: ["byDefaultRetain"], doc: "The broker keeps the last message for later subscribers." }),
  mqttVersion: choice(["3", "4", "5", "3.1", "3.1.1"], {
    aliases: ["version"],
    doc: "3 is 3.1, and 4 is 3.1.1: the default, except for paho-mqtt5.",
  }),
  keepAliveInterval: integer({
    aliases: ["keepAlive"],
    default: 60,
    min: 0,
    max: 0xffff,
    doc: "Seconds between signs of life.",
  }),
  connectionTimeout: integer({ default: 10, min: 1, doc: "Seconds that connecting may take." }),
  automaticReconnect: choice(["true"], { doc: "A lost connection is always made again." }),
  subscribeTopicNames: list({
    aliases: ["subscribeTopicName"],
    doc: "The topic filters to consume, in place of the URI's path.",
  }),
  publishTopicName: text({ doc: "The topic to send to, in place of the URI's path." }),
  willTopic: text({ doc: "Where the broker announces that this client was cut off." }),
  willPayload: text({ aliases: ["willMessage"], default: "", doc: "What it announces." }),
  willQos: integer({ default: 1, min: 0, max: 2, doc: "With this quality of service." }),
  willRetained: flag({ aliases: ["willRetain"], doc: "And whether that is retained." }),
};

export type Settings = Values<typeof OPTIONS>;
export type MqttEndpoint = Endpoint<typeof OPTIONS>;
export type Qos = 0 | 1 | 2;

const PROTOCOLS: Readonly<Record<string, string>> = {
  "tcp:": "mqtt:",
  "mqtt:": "mqtt:",
  "ssl:": "mqtts:",
  "tls:": "mqtts:",
  "mqtts:": "mqtts:",
  "ws:": "ws:",
  "wss:": "wss:",
};

export function qosOf(written: unknown): Qos {
  return (OPTIONS.qos.choices!.indexOf(OPTIONS.qos.parse(String(written))) % 3) as Qos;
}

export function versionOf({ mqttVersion }: Settings, scheme: string): 3 | 4 | 5 {
  if (mqttVersion === undefined) return scheme === "paho-mqtt5" ? 5 : 4;
  return ({ 3: 3, "3.1": 3, 4: 4, "3.1.1": 4, 5: 5 } as const)[mqttVersion];
}

/** In the library's spelling. */
export function serverOf({ brokerUrl }: Settings): URL {
  const url = URL.parse(brokerUrl);
  const protocol = PROTOCOLS[url?.protocol ?? ""];
  if (url?.hostname && protocol) return new URL(protocol + url.href.slice(url.protocol.length));
  throw new Problem("OPTION_INVALID", {
    message: '"brokerUrl" must be a URL such as tcp://host:1883, ssl://host:8883 or wss://host/mqtt.',
  });
}

export function filtersOf(path: string, { subscribeTopicNames }: Settings): readonly string[] {
  const filters =
    subscribeTopicNames.length > 0 ? subscribeTopicNames : [path.replaceAll(/%23/g, "#").replaceAll(/%2B/gi, "+")];
  const invalid = filters.find((filter) => filter === "" || /[^/][+#]|\+[^/]|#./.test(filter));
  if (invalid === undefined) return filters;
  throw new Problem("DESTINATION_INVALID", {
    message: `"${invalid}" is not an MQTT topic filter.`,
    hint: "+ stands for one whole level, and a last # for all the rest.",
  });
}

export function checkTopic(topic: string): string {
  if (topic !== "" && !/[+#\p{Cc}]/u.test(topic) && Buffer.byteLength(topic) <= 0xffff) return topic;
  throw new Problem("DESTINATION_INVALID", {
    message: `"${topic.slice(0, 200)}" is not a topic to send to: it is empty or too long, or holds +, # or a control character.`,
  });
}
