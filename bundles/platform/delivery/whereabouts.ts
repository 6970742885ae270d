// How a message is recognised wherever it waits, for `message:find`.
import { serviceKey, type ServiceKey } from "caravanserai";

/** Holds a message's business keys, as in `orderId=4711&customer=7`. It goes with the message through queues. */
export const BUSINESS_KEYS = "CamelBusinessKeys";

export interface WaitingMessage {
  /** Such as `queue://orders`. */
  readonly place: string;
  readonly id: string;
  readonly state: "waiting" | "scheduled";
  /** Milliseconds since 1970. */
  readonly since: number | undefined;
}

export interface StoreSearch {
  readonly found: readonly WaitingMessage[];
  /** The places that were too large to be searched whole in the time. */
  readonly unfinished: readonly string[];
}

/** Somewhere that messages wait. What is parked is found through the parked list instead. */
export interface MessageStore {
  /** `matches` is given a way to read a message's headers, by Camel's names. The `likely` places are searched first. */
  search(
    matches: (header: (name: string) => unknown) => boolean,
    likely: readonly string[],
    signal: AbortSignal,
  ): Promise<StoreSearch>;
}

export const MessageStore: ServiceKey<MessageStore> = serviceKey("serai.MessageStore");
