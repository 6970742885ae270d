// What the journal holds of sagas.
import type { DurableMap } from "caravanserai/journal";
import type { RouteStore } from "../state/store.ts";

/** Which endpoint of each enlisted step is to be called. */
export type Decision = "compensation" | "completion";

export interface SagaRecord {
  /** The route that began it. */
  readonly route: string;
  readonly begunAt: number;
  /** Only `saga:complete`, `saga:compensate` or its deadline ends it, so it outlasts a restart. */
  readonly manual: boolean;
  /** How many steps are enlisted, and have not had their call. */
  steps: number;
  /** By the time of day. */
  deadline?: number;
  decision?: Decision;
  /** The stored hand-over that is the call under way. */
  call?: { readonly queue: string; readonly id: number; readonly subject: string | undefined };
}

export interface EnlistedStep {
  /** The step's queue of hand-overs, through which it is called. */
  readonly queue: string;
  /** The decisions for which it has an endpoint. */
  readonly calledFor: readonly Decision[];
  /** Its message: the saga's id and the options, as headers. */
  readonly message: Buffer;
  /** Stands for the step and its options, if it has a compensation that may know its work by them. */
  readonly subject: string | undefined;
}

export interface SagaRecords {
  readonly open: DurableMap<SagaRecord>;
  /** By the saga's id and the step's number. */
  readonly steps: DurableMap<EnlistedStep>;
  /** How the latest manual sagas have ended, so that a decision may be repeated. */
  readonly ended: DurableMap<Decision>;
}

export function sagaRecords(store: RouteStore): SagaRecords {
  return { open: store.map("sagas/1"), steps: store.map("saga-steps/1"), ended: store.map("ended-sagas/1") };
}
