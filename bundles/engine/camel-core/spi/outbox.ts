import { serviceKey, type ServiceKey } from "caravanserai";

/** A one-way send, in a form that can be stored. */
export interface OutboxEntry {
  /** Names the connection that it leaves on. */
  readonly target: string;
  readonly record: Buffer;
  /** Resolves once the receiver has it safe. */
  send(): Promise<void>;
}

/** Stores a send in the exchange's transaction, and sends it after the commit. Producers look for it under `OUTBOX` in the transaction's resources. */
export type Outbox = (entry: OutboxEntry) => void;
export const OUTBOX = "camel.outbox";

/** Sends what was stored before a crash. It gives nothing while no connection of that name is open. */
export interface OutboxRelay {
  send(target: string, record: Buffer): Promise<void> | undefined;
}

export const OutboxRelay: ServiceKey<OutboxRelay> = serviceKey("camel.OutboxRelay");
