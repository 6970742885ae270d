import { tracing, type Inlet, type Outcome } from "caravanserai/camel-core";
import { DeadLetterQueue, isSteeringHeader, type Received } from "caravanserai/delivery";
import { charsetOfType, withCharset } from "caravanserai/values";
import type { IPublishPacket } from "mqtt";
import type { Receiver } from "./intake.ts";
import { matches } from "./sessions.ts";

function headersOf({ topic, qos, retain, properties }: IPublishPacket): [name: string, value: unknown][] {
  const headers: [string, unknown][] = Object.entries(properties?.userProperties ?? {}).filter(
    ([name]) => !isSteeringHeader(name),
  );
  if (properties?.contentType !== undefined) headers.push(["Content-Type", properties.contentType]);
  headers.push(
    ["CamelMqttTopic", topic],
    ["CamelMQTTSubscribeTopic", topic],
    ["CamelMqttQoS", qos],
    ["CamelMqttRetained", retain],
  );
  return headers;
}

export interface Subscription {
  /** The broker's URL. */
  readonly broker: string;
  readonly filters: readonly string[];
  /** Filters that the session has had, whose messages the broker may still hold. */
  readonly former: readonly string[];
}

/** Takes a connection's messages into a route. */
export function routeReceiver(inlet: Inlet, { broker, filters, former }: Subscription): Receiver {
  const reported = new Set<string>();
  const source = { system: "mqtt", broker, template: filters.join(",") };

  return {
    wants(topic) {
      const given = former.find((filter) => matches(filter, topic));
      if (given === undefined || filters.some((filter) => matches(filter, topic))) return true;
      if (!reported.has(given))
        inlet.log.warn(
          "Route %s no longer reads %s, so messages that were kept for that filter are dropped.",
          inlet.routeId,
          given,
        );
      reported.add(given);
      return false;
    },

    take(received: Received<IPublishPacket>) {
      const { payload, properties } = received.message;
      const x = inlet.createExchange(withCharset(Buffer.from(payload), charsetOfType(properties?.contentType)));
      for (const [name, value] of headersOf(received.message)) x.headers.set(name, value);
      x.headers.set("CamelMqttRedelivered", received.redelivered);
      x.headers.set("CamelMqttDeliveryCount", received.count);
      const settle = (outcome: Outcome): unknown => received.settle(outcome);
      const traced = tracing.tracer?.process(x, { ...source, destination: received.message.topic }, settle);
      const running = inlet.run(x, traced ?? settle, received);
      // A message that has failed keeps its place, so that no later one passes it.
      const routed = (): void => (x.exception === undefined ? received.hold() : undefined);
      if (running) void running.then(routed);
      else routed();
    },

    async park(packet, cause) {
      const queue = inlet.ctx.services.get(DeadLetterQueue);
      if (!queue) throw new Error("The embedded broker is not running.");
      const headers = new Map([...headersOf(packet), ["mqttTopic", packet.topic], ["mqttBroker", broker]] as const);
      await queue.add({
        body: Buffer.from(packet.payload),
        headers,
        cause,
        origin: `${broker}/${packet.topic}`,
        route: inlet.routeAddress,
      });
    },
  };
}
