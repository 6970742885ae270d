// What a worker's session and the main process's broker say to each other. Messages travel as the journal stores them.
import type { ErrorCopy } from "caravanserai/internal";
import type { Destination } from "caravanserai/messages";
import type { ReceiveOptions } from "../api.ts";

export const TOPIC = "broker sessions";

/** The worker paces and retries by itself, and tells the main process only how many to send ahead. */
export type RemoteOptions = Omit<ReceiveOptions, "redelivery">;

export interface Failure {
  readonly message: string;
  readonly permanent: boolean;
  readonly uncountedTries: number;
}

export interface SessionCalls {
  /** Whether a URL names a connector of the embedded broker. */
  isOwn(url: string): boolean;
  /** Throws if the URL could mean another broker too. Gives the session's lane. */
  open(url: string, clientId: string | undefined): Promise<number>;
  hasRoom(destination: Destination, persistent: boolean, bytes: number): boolean;
  check(message: Buffer): void;
  createTemporaryQueue(): Destination;
}

/** They keep their order with the worker's other writes to the journal. A `request` is answered by `answered`. */
export interface SessionWrites {
  send(request: number, message: Buffer): void;
  rehearse(request: number, messages: readonly Buffer[], receiver: number, delivery: number): void;
  sendCleared(message: Buffer): void;
  receive(request: number, receiver: number, options: RemoteOptions, window: number): void;
  resize(receiver: number, window: number): void;
  resume(receiver: number): void;
  pause(receiver: number): void;
  /** Takes back these deliveries, and all after `lastSeen`, which the worker has not started. */
  recall(receiver: number, deliveries: readonly number[], lastSeen: number): void;
  close(receiver: number): void;
  ack(receiver: number, delivery: number): void;
  fail(receiver: number, delivery: number, failure: Failure): void;
  giveBack(receiver: number, delivery: number): void;
  park(receiver: number, delivery: number, cause: string): void;
  hold(receiver: number, delivery: number): void;
  countFailure(receiver: number, delivery: number): void;
}

/** Consecutive deliveries to one receiver. */
export interface Shipment {
  /** How many recalls the main process had seen. */
  readonly recalls: number;
  readonly firstId: number;
  /** For each in turn: the broker's key, its count, 1 if it is redelivered, and its length in `messages`. */
  readonly details: number[];
  readonly messages: Buffer;
}

export const DETAILS_EACH = 4;

export interface SessionNews {
  answered(request: number, error: ErrorCopy | undefined): void;
  deliver(receiver: number, shipment: Shipment): void;
  ended(receiver: number, cause: ErrorCopy): void;
  blocked(reason: string | undefined): void;
}
