// An `aggregate` step whose messages arrive at several containers.
import { serviceKey, type ServiceKey } from "caravanserai";
import type { Exchange } from "caravanserai/routes";
import type { Consumer, Inlet, SourceOpener } from "./component.ts";
import type { Awaitable, PreparingSite, RunningSite, Site } from "./site.ts";

export interface SharedInput {
  /** The correlation key. */
  readonly key: string;
  readonly message: Uint8Array;
}

/** The step's groups in this container's memory. Only one container may feed its merger at a time. */
export interface GroupMerger {
  /** Its bundle is changing; feed it nothing. */
  readonly paused: boolean;
  /** Never rejects. Resolves when the step can take the next message. */
  merge(id: string, input: SharedInput): Promise<void>;
  /** Drops all groups from memory, and waits for those that are being sent. At the deadline it abandons them. */
  forget(deadline: AbortSignal): Promise<void>;
}

export interface SharedInputs {
  /** Resolves once it is safe. Those that are added in one synchronous run are stored together, in order. */
  add(input: SharedInput): Promise<void>;
  addInTransaction(input: SharedInput, x: Exchange): Promise<void>;
  /** Their group has been sent. */
  remove(ids: readonly string[]): Promise<void>;
}

/** Serves `aggregationRepository="NAME:where"`. Its feature declares `aggregation:NAME`. */
export interface SharedInputsKind {
  readonly names: readonly string[];
  prepare(where: string, site: PreparingSite): unknown;
  /**
   * `step` is the same in every container and revision. Messages that are stored under `formerName` must be moved to
   * it.
   */
  create(
    where: string,
    step: string,
    merger: GroupMerger,
    site: RunningSite,
    formerName?: string,
  ): Awaitable<SharedInputs>;
}

export const SharedInputsKind: ServiceKey<SharedInputsKind> = serviceKey("camel.SharedInputsKind");

/**
 * While it is registered, `aggregate` and `idempotentConsumer` steps that name no repository use this one, and some
 * sources take turns.
 */
export interface SharedState {
  readonly repository: string;
  /** Asks for what `oneAtATime` needs. */
  prepareLock(site: Site): unknown;
  /** A consumer that has the one from `open` only while this container leads the lock. */
  oneAtATime(lock: string, inlet: Inlet, open: SourceOpener): Consumer;
}

export const SharedState: ServiceKey<SharedState> = serviceKey("camel.SharedState");
