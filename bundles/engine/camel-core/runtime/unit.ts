import type { Journey } from "./journey.ts";
import { setMaxListeners } from "node:events";
import { outcomeOf, type Outcome } from "caravanserai/delivery";
import { Bag } from "caravanserai/internal";
import type { Participant, Stage, Turn, UnitOfWork } from "caravanserai/routes";
import type { Wait } from "./flow.ts";
import { Participants } from "./participants.ts";

export const DONE: Outcome = { status: "done" };
const ABORTED: Outcome = { status: "aborted" };

/** What a unit of work uses of the journal. */
export interface Flusher {
  flushed(): Promise<void>;
}

type AbortListener = (reason: unknown) => void;

/** What only a unit that waits has. A plain exchange is so quick that setting these up would show. */
class Waiting {
  abandoned = false;
  queued = 0;
  replyHolds = 0;
  abortReason: unknown;
  controller: AbortController | undefined;
  abortListeners: Bag<AbortListener> | undefined;
  cleanUps: (() => unknown)[] | undefined;
  changed: (() => void) | undefined;
}

export class Unit implements UnitOfWork {
  redelivers = false;
  detached = false;
  aborted = false;
  acknowledgesInJournal = false;
  transacted = false;
  source: unknown;
  turn: Turn | undefined;
  /** Which message it is a try of, if its source can tell. */
  identity: { readonly key: string; readonly name?: string } | undefined;
  /** What its source and the parked list know the message by, where that is not the key of its identity. */
  foundBy: string | undefined;
  /** The exchange that it was admitted with, and what the history will say of that one. */
  exchange: Journey["traveller"] | undefined;
  journey: Journey | undefined;
  /** Set when it is admitted. */
  journal: Flusher | undefined;
  /** The unit of the source's message, for a detached copy. */
  root: Unit = this;
  /** Nothing has been enlisted or held, so there is nothing to commit or to wait for. */
  plain = true;
  /** A step may have had an effect outside the exchange. */
  acted = false;
  /** A step has taken over a message, whose work is safe only once this unit has committed. */
  handsOn = false;
  /** Counts its writes to the journal, and those of them that are known to be on disk. */
  writes = 0;
  flushedWrites = 0;
  holds = 0;
  /** The first failure of its steps, its held work or its commit. */
  failure: unknown;
  #ifWaiting: Waiting | undefined;
  #participants: Participants | undefined;

  get #enlisted(): Participants {
    this.#participants ??= new Participants();
    return this.#participants;
  }

  get resources(): Map<unknown, unknown> {
    return this.#enlisted.resources;
  }

  get hasParticipants(): boolean {
    return this.#participants?.hasParticipants === true;
  }

  get onlyJournal(): boolean {
    return this.#participants?.onlyJournal !== false;
  }

  get workFollowsJournal(): boolean {
    return this.#participants?.workFollowsJournal === true;
  }

  get #waiting(): Waiting {
    this.#ifWaiting ??= new Waiting();
    return this.#ifWaiting;
  }

  get abortReason(): unknown {
    return this.#ifWaiting?.abortReason;
  }

  /** Those of the holds that the reply waits for. */
  get replyHolds(): number {
    return this.#ifWaiting?.replyHolds ?? 0;
  }

  /** Made on first use, since most exchanges never wait. */
  get signal(): AbortSignal {
    if (!this.#waiting.controller) {
      this.#waiting.controller = new AbortController();
      // The parallel parts of a split all listen to it.
      setMaxListeners(0, this.#waiting.controller.signal);
      if (this.aborted) this.#waiting.controller.abort(this.abortReason);
    }
    return this.#waiting.controller.signal;
  }

  get outcome(): Outcome {
    return this.aborted ? ABORTED : outcomeOf(this.failure);
  }

  /** Some of its work is not safe yet, or has failed, so no key may say that it is. */
  get hasPendingWork(): boolean {
    return this.holds > 0 || this.#enlisted.working > 0 || this.failure !== undefined;
  }

  add(participant: Participant, stage?: Stage): void {
    this.plain = false;
    this.#enlisted.add(participant, stage);
  }

  enlist<P extends Participant>(key: unknown, create: () => P, stage?: Stage): P {
    this.plain = false;
    return this.#enlisted.enlist(key, create, stage);
  }

  find<P extends Participant>(key: unknown): P | undefined {
    return this.#participants?.find(key);
  }

  remove(participant: Participant): void {
    this.#participants?.remove(participant);
  }

  /** The unit of a detached copy. It inherits no participant and no transaction. */
  child(): Unit {
    const child = new Unit();
    child.detached = true;
    child.root = this.root;
    child.source = this.source;
    child.journal = this.journal;
    return child;
  }

  /** A source that limits its messages under way may then let more come, which makes the statement larger. */
  joinedInsert(answer: Promise<unknown>): void {
    (this.source as Partial<Pick<Unit, "joinedInsert">> | undefined)?.joinedInsert?.(answer);
  }

  /** Before work that others could notice. */
  takeTurn(): Wait {
    const awaited = this.turn?.awaited;
    if (awaited) return awaited.then(() => this.takeTurn());
    this.turn = undefined;
    return undefined;
  }

  wrote(): void {
    this.writes++;
    this.acted = true;
  }

  flush(): Wait {
    const { writes } = this;
    if (writes === this.flushedWrites) return undefined;
    return this.journal?.flushed().then(() => {
      this.flushedWrites = Math.max(this.flushedWrites, writes);
    });
  }

  afterwards(action: () => unknown): void {
    this.plain = false;
    this.#waiting.cleanUps ??= [];
    this.#waiting.cleanUps.push(action);
  }

  hold(delaysReply = false): (error?: unknown) => void {
    let held = true;
    this.plain = false;
    this.holds++;
    if (delaysReply) this.#waiting.replyHolds++;
    return (error) => {
      if (!held) return;
      held = false;
      this.failure ??= error;
      this.holds--;
      if (delaysReply) this.#waiting.replyHolds--;
      this.wake();
    };
  }

  abort(reason: unknown = new Error("The work was cut off at the deadline of a drain.")): void {
    if (this.aborted) return;
    this.aborted = true;
    this.plain = false;
    this.#waiting.abortReason = reason;
    this.#waiting.controller?.abort(reason);
    for (const listener of this.#waiting.abortListeners ?? []) listener(reason);
    this.wake();
  }

  abandon(): void {
    this.#waiting.abandoned = true;
    if (this.#waiting.queued > 0 && !this.acted) this.abort(new Error("The caller left before the work began."));
  }

  /** One of its exchanges waits for a place, as in a throttle, until the returned function is called. */
  queue(): () => void {
    this.#waiting.queued++;
    if (this.#waiting.abandoned) this.abandon();
    return () => {
      this.#waiting.queued--;
    };
  }

  onAbort(listener: AbortListener): () => void {
    if (this.aborted) listener(this.abortReason);
    this.#waiting.abortListeners ??= new Bag();
    return this.#waiting.abortListeners.add(listener);
  }

  throwIfAborted(): void {
    if (this.aborted) throw this.abortReason;
  }

  /** Waits until the condition holds, or the unit is aborted. Only the unit's own end waits so. */
  until(condition: () => boolean): Wait {
    if (this.aborted || condition()) return undefined;
    return new Promise((resolve) => {
      this.#waiting.changed = () => {
        if (this.aborted || condition()) resolve();
      };
    });
  }

  wake(): void {
    this.#waiting.changed?.();
  }

  /**
   * Commits what is enlisted, or rolls it back after a failure or an abort. A refusal is left in `failure`.
   * `onlyWaiting` is told when nothing is left that the source's next message could overtake.
   */
  commit(warn: (problem: unknown) => void, onlyWaiting?: () => void): Wait {
    if (!this.hasParticipants) return undefined;
    if (this.aborted || this.failure !== undefined) return this.#enlisted.rollBackAll(this.failure, warn);
    const refused = (error: unknown): Wait => {
      if (!this.aborted) this.failure ??= error;
      return this.#enlisted.rollBackAll(this.failure, warn);
    };
    try {
      return this.#enlisted.commitAll(this, onlyWaiting)?.catch(refused);
    } catch (error) {
      return refused(error);
    }
  }

  /** A turn later, so that whoever replies has opened what it needs. */
  cleanUp(warn: (error: unknown) => void): void {
    const actions = this.#ifWaiting?.cleanUps;
    if (!actions) return;
    this.#waiting.cleanUps = undefined;
    setImmediate(() => {
      for (const action of actions) Promise.resolve().then(action).catch(warn);
    });
  }
}
