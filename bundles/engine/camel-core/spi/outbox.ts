import { serviceKey, type ServiceKey } from "caravanserai";

export type { Outbox, OutboxEntry } from "caravanserai/routes";

/** Sends what was stored before a crash. It gives nothing while no connection of that name is open. */
export interface OutboxRelay {
  send(target: string, record: Buffer): Promise<void> | undefined;
}

export const OutboxRelay: ServiceKey<OutboxRelay> = serviceKey("camel.OutboxRelay");
