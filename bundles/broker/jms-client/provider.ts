// What each kind of broker supplies. Reconnecting, sharing and request-reply are written once, on top of it.
import type { Destination } from "caravanserai/activemq-broker";
import type { Outgoing, Received, ReceiveOptions } from "./api.ts";

export type Pace = Pick<ReceiveOptions, "concurrency" | "redelivery">;

/** Starts paused. */
export interface Receiver {
  /** Every message that it handed out is settled. */
  readonly idle: boolean;
  pause(): void;
  resume(): void;
  /** While paused, for a topic: changes its concurrency and its policy, and keeps the subscription. */
  retune(options: Pace): void;
  /** Gives back what is unsettled. */
  close(): Promise<void> | void;
}

/** One live connection. What the broker refuses is a `Problem`; any other error means that the connection failed. */
export interface Session {
  send(outgoing: Outgoing): Promise<void>;
  commit(outgoing: readonly Outgoing[], received: Received | undefined): Promise<void>;
  /** `ended` tells that the broker closed this receiver, as when its queue is deleted. */
  receive(
    options: ReceiveOptions,
    onMessage: (received: Received) => void,
    ended: (cause: unknown) => void,
  ): Promise<Receiver>;
  createTemporaryQueue(): Promise<Destination>;
  close(): Promise<void>;
}

export interface SessionEvents {
  /** May be called more than once. */
  lost(cause: unknown): void;
  /** The broker holds back sends, and why; `undefined` when they flow again. */
  blocked(reason: string | undefined): void;
}

export const CONNECT_TIMEOUT_MS = 10_000;
export const DEFAULT_PREFETCH = 500;
