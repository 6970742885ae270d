// Takes a member's records into a route.
import { parkCopy, tracing, type Inlet, type Outcome } from "caravanserai/camel-core";
import { outcomeOf } from "caravanserai/delivery";
import type { Exchange, Headers } from "caravanserai/routes";
import { KEY, OFFSET, ORIGINAL_KEY, PARTITION, setBoth, TIMESTAMP, TOPIC, travels } from "../headers.ts";
import { BYTES, textOrBytes, type Serde, type Serdes } from "../serialization.ts";
import type { FetchedRecord } from "./intake.ts";
import type { MemberReceiver } from "./member.ts";

function setHeaders(headers: Headers, { partition, offset, timestamp, content }: FetchedRecord, keys: Serde): void {
  for (const [nameBytes, value] of content.headers) {
    const name = nameBytes?.toString() ?? "";
    if (travels(name)) headers.set(name, value && textOrBytes(value));
  }
  setBoth(headers, TOPIC, partition.topic);
  setBoth(headers, PARTITION, partition.index);
  setBoth(headers, OFFSET, offset);
  setBoth(headers, TIMESTAMP, timestamp);
  if (!content.key) return;
  const key = keys.read(content.key);
  setBoth(headers, KEY, key);
  headers.set(ORIGINAL_KEY, key);
}

export function routeReceiver(inlet: Inlet, broker: string, serdes: Serdes): MemberReceiver {
  const exchangeOf = (record: FetchedRecord, { key, value }: Serdes): Exchange => {
    const bytes = record.content.value;
    const x = inlet.createExchange(bytes && value.read(bytes));
    setHeaders(x.headers, record, key);
    return x;
  };
  const readable = (record: FetchedRecord): Exchange => {
    try {
      return exchangeOf(record, serdes);
    } catch {
      return exchangeOf(record, { key: BYTES, value: BYTES });
    }
  };

  return {
    showOutage: (reason) => inlet.outage(reason),

    take(delivery) {
      const { record } = delivery;
      const settle = (outcome: Outcome): void => delivery.settle(outcome);
      let x: Exchange;
      try {
        x = exchangeOf(record, serdes);
      } catch (error) {
        inlet.log.error(error, "Route %s cannot read %s", inlet.routeId, record.key);
        return settle(outcomeOf(error));
      }
      x.unit.source = delivery;
      x.headers.set("CamelKafkaDeliveryCount", delivery.count);
      const traced = tracing.tracer?.process(
        x,
        { system: "kafka", broker, destination: record.partition.topic },
        settle,
      );
      const running = inlet.run(x, traced ?? settle, delivery);
      // A record that has failed keeps its place, so that no later one of its key passes it.
      const routed = (): void => (x.exception === undefined ? delivery.routed() : undefined);
      if (running) void running.then(routed);
      else routed();
    },

    park(record, cause, signal) {
      const { body, headers } = readable(record);
      const copy = {
        kind: "record",
        name: record.key,
        origin: `${broker}/${record.partition.topic}`,
        cause,
        route: inlet.routeAddress,
        content: { body, headers: headers.toObject() },
      };
      return parkCopy(inlet.ctx, copy, signal);
    },
  };
}
