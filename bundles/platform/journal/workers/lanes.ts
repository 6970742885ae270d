// All that a worker does to the journal in one turn of its event loop travels as one batch, which the main process applies
// in one run. So it is one write there, as it would be without workers. Each bundle that writes has a lane in the batch.
import { serviceKey, type ServiceKey } from "caravanserai";
import type { Methods } from "caravanserai/internal";

export type Operation = readonly [lane: number, method: string, ...values: unknown[]];

export interface OpenLane {
  readonly id: number;
  close(): void;
}

/** In the main process. */
export interface Lanes {
  /**
   * If a method throws, or a write comes after `close`, nothing more of that worker is applied and it is replaced: its later
   * writes may say that this one was made.
   */
  open(methods: object): OpenLane;
}

export const Lanes: ServiceKey<Lanes> = serviceKey("serai.journal.Lanes");

export interface Lane<Remote extends Methods<Remote>> {
  /** The values are copied at the end of the turn, and must not change before. */
  write<K extends keyof Remote & string>(method: K, ...values: Parameters<Remote[K]>): void;
}

/** In a worker. */
export interface TurnBatch {
  lane<Remote extends Methods<Remote>>(id: number): Lane<Remote>;
  /** Counts bytes that have been written to a lane. */
  weigh(bytes: number): void;
  /** Of this turn. */
  readonly bytes: number;
  /** Sends it before the turn ends, as when a lane is about to close. */
  send(): void;
}

export const TurnBatch: ServiceKey<TurnBatch> = serviceKey("serai.journal.TurnBatch");
