// How work becomes final: whatever has an effect enlists as a participant, and the engine commits them in stages.

/**
 * In the order of committing. A failure rolls back the participant that failed, and all after it.
 *
 * - `flush`: changes that are still in memory, and are written into a store's transaction.
 * - `store`: an outside store, such as a database transaction or a file to be flushed.
 * - `keyed-store`: a store that also holds the keys that say that the other stores' work is done.
 * - `send`: sends to an outside broker.
 * - `journal`: writes to the container's journal, which reach the disk together or not at all.
 * - `acknowledging-send`: a transaction with an outside broker that also acknowledges the source.
 * - `acknowledge`: what tells an outside source that its message is done. The journal is flushed first.
 * - `key`: keys that say that all of the above is done.
 */
export type Stage =
  | "flush"
  | "store"
  | "keyed-store"
  | "send"
  | "journal"
  | "acknowledging-send"
  | "acknowledge"
  | "key";

/** Work that must be made final, or undone, before the source is acknowledged. */
export interface Participant {
  /** In the stage `journal` it writes at once, and must neither wait nor throw. */
  commit?(): unknown;
  rollback?(error: unknown): unknown;
  /** In the stage `journal`: runs before any write, and throws if its own could not be made. */
  prepare?(): void;
  /**
   * In the stage `journal`, for one that can be refused or kept waiting. It calls `writeOthers` along with its own
   * write.
   */
  admit?(writeOthers: () => void): Promise<void> | undefined;
  /**
   * Its commit keeps its place among other messages' commits once it has begun, so the source need not wait for its
   * end.
   */
  readonly keepsOrder?: boolean;
  /** Its commit only waits for the disk. If nothing else is left to commit, the source need not wait for that. */
  readonly onlyFlushes?: boolean;
  /** It only records that other work is done. */
  readonly isKey?: boolean;
}

/** What participants enlist in. Within a stage they commit in the order of their coming. */
export interface CommitScope {
  /** The stage is `store` unless one is given. Adding a participant again moves it to that stage. */
  add(participant: Participant, stage?: Stage): void;
  /** The one participant for this key, such as a data source. It is made and added on first use. */
  enlist<P extends Participant>(key: unknown, create: () => P, stage?: Stage): P;
  find<P extends Participant>(key: unknown): P | undefined;
  /** For what steps share while it lasts. The engine does not read it. */
  readonly resources: Map<unknown, unknown>;
}

/** The place of a message among those of its source. */
export interface Turn {
  /** Undefined once the messages before it have been routed. It never rejects. */
  readonly awaited: Promise<void> | undefined;
}

/**
 * Everything that one message from a source set in motion. Copies of an exchange share it, unless they are detached.
 */
export interface UnitOfWork extends CommitScope {
  /** Its source delivers the message again if it is not acknowledged. */
  readonly redelivers: boolean;
  /** It belongs to a copy that goes its own way, as after `wireTap`, and never acknowledges the source itself. */
  readonly detached: boolean;
  /** No further step runs, and the message goes back to its source. */
  readonly aborted: boolean;
  /** What the consumer that started it leaves for producers of its own kind. */
  source: unknown;
  /** What its source and the parked list know the message by, for `message:find` after a failure. */
  foundBy: string | undefined;
  /**
   * Set by a consumer whose acknowledgement is a write to the journal. It is then settled in the same write as the
   * work.
   */
  acknowledgesInJournal: boolean;
  /** Set by a consumer whose acknowledgement is one transaction with the route's sends. */
  transacted: boolean;
  /**
   * Set by a source that may start this message before earlier ones are routed. Only steps that others cannot notice run
   * ahead of the turn. The first of any other kind waits for it, and clears this.
   */
  turn: Turn | undefined;
  /**
   * Says that a step has written to the journal, without waiting for the disk. Whatever acts outside it later waits.
   */
  wrote(): void;
  /** Frees something once the source is settled, whatever the outcome. */
  afterwards(action: () => unknown): void;
  /**
   * Keeps the source unsettled until the returned function is called. Passing it an error fails the unit.
   * The reply does not wait for it, unless `delaysReply`.
   */
  hold(delaysReply?: boolean): (error?: unknown) => void;
  abort(reason?: unknown): void;
  /** The caller has left. The work is aborted if it has to queue, as in a throttle, before it has had any effect. */
  abandon(): void;
  /** Cheaper than listening to the signal. Returns the function that stops listening. */
  onAbort(listener: (reason: unknown) => void): () => void;
}

/** A one-way send, in a form that can be stored. */
export interface OutboxEntry {
  /** Names the connection that it leaves on. */
  readonly target: string;
  readonly record: Buffer;
  /** It goes to the broker in this process, whose journal keeps it ahead of whatever the route writes next. */
  readonly embedded?: boolean;
  /** Resolves once the receiver has it safe. */
  send(): Promise<void>;
}

/** Stores a send in a database's transaction, and sends it after the commit. */
export type Outbox = (entry: OutboxEntry) => void;

/** What the steps of a `transacted` block make final together. */
export interface Transaction extends CommitScope {
  /** Where its sends go, once a database has offered to store them. */
  outbox: Outbox | undefined;
  readonly rolledBack: boolean;
}
