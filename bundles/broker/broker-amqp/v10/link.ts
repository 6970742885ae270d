import type { Delivery } from "caravanserai/activemq-broker";
import { type Composite, type Fields } from "caravanserai/amqp1-codec";
import type { Client } from "./client.ts";

/** `closed` is for good, and so deletes a durable subscription. */
export type Ending = "closed" | "detached" | "lost";

export interface Link {
  readonly handle: number;
  /** Its part of the answering attach. */
  readonly answer: Fields<"attach">;
  attached(): void;
  flow(flow: Fields<"flow">): void;
  close(how: Ending): void;
}

/** A link on which the client receives. */
export interface SendingLink extends Link {
  settle(delivery: Delivery, outcome: Composite | undefined): void;
}

/** What a link needs of its session. */
export interface LinkSession {
  readonly client: Client;
  readonly writable: boolean;
  readonly midTransfer: boolean;
  detach(link: Link, cause: unknown): void;
  sendFlow(link: Fields<"flow">): void;
  settle(id: number, refused: unknown): void;
  transfer(link: SendingLink, payload: Buffer, delivery: Delivery | undefined, settled: boolean): void;
}
