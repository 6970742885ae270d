import { metricsOf, type Metric } from "caravanserai";
import type { BrokerAdmin } from "./api/admin.ts";

/** Temporary destinations and passing subscribers are left out: each would be a new series. */
export function brokerMetrics(admin: BrokerAdmin): Metric[] {
  return [
    ...metricsOf(
      admin.queues().filter(({ kind }) => kind === "queue"),
      ({ name }) => ({ queue: name }),
      {
        serai_queue_messages: ["Messages waiting or in flight.", ({ depth }) => depth],
        serai_queue_bytes: ["The size of their bodies.", ({ bytes }) => bytes],
        serai_queue_inflight: ["Messages that consumers hold.", ({ inFlight }) => inFlight],
        serai_queue_consumers: ["Consumers of the queue.", ({ consumers }) => consumers],
        serai_queue_enqueued_total: ["Messages that were sent to the queue.", ({ enqueued }) => enqueued],
        serai_queue_dequeued_total: ["Messages that were consumed.", ({ dequeued }) => dequeued],
        serai_queue_expired_total: ["Messages that expired.", ({ expired }) => expired],
        serai_queue_dead_lettered_total: ["Messages that became dead letters.", ({ deadLettered }) => deadLettered],
      },
    ),
    ...metricsOf(
      admin.subscriptions().filter(({ durable }) => durable),
      ({ clientId = "", name = "" }) => ({ client: clientId, subscription: name }),
      {
        serai_subscription_messages: ["Messages that a durable subscription has yet to take.", ({ depth }) => depth],
      },
    ),
    ...metricsOf([admin.usage()], () => undefined, {
      serai_broker_connections: ["Open connections, those of routes included.", () => admin.connections().length],
      serai_broker_memory_bytes: ["Messages that are held only in memory.", ({ memoryBytes }) => memoryBytes],
      serai_broker_disk_bytes: ["The size of the broker's journal.", ({ diskBytes }) => diskBytes],
    }),
  ];
}
