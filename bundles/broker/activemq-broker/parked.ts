// The broker's part in the parked list: its dead letters, and a place for those of sources that cannot keep their own.
import type { DeadLetter, DeadLetterQueue } from "caravanserai/delivery";
import { createMessage, queue, type Value } from "caravanserai/messages";
import type { Broker } from "./api/session.ts";

const CAUSE = "dlqDeliveryFailureCause";
const LONGEST_CAUSE = 4000;

function isPlain(value: unknown): value is Value {
  return typeof value === "string" || typeof value === "number" || typeof value === "boolean";
}

export function deadLetterQueue(broker: Broker): DeadLetterQueue {
  return {
    add({ body, headers, cause, origin, route }: DeadLetter) {
      const properties = new Map([...headers].filter((header): header is [string, Value] => isPlain(header[1])));
      const contentType = properties.get("Content-Type") as string | undefined;
      properties.delete("Content-Type");
      properties.set(CAUSE, cause.slice(0, LONGEST_CAUSE));
      const extras = new Map([
        ["route.origin", origin],
        ["route.id", route.id],
        ["route.address", route.address],
      ]);
      const letter = createMessage(queue("ActiveMQ.DLQ"), { kind: "bytes", data: body }, { properties, contentType, extras });
      const connection = broker.connect({ protocol: "vm" });
      return new Promise<void>((resolve, reject) => {
        connection.send(letter, (error) => (error ? reject(error) : resolve()));
      }).finally(() => connection.close());
    },
  };
}
