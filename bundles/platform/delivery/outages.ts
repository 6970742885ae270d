// What a source does while its targets are unwell: pause, let some messages wait aside, or find that a message is at fault.
import { clock, isOutage, LRUCache, messageOf, type Outage, type Timer } from "caravanserai/internal";
import { outageBackoff, type Outcome } from "./policy.ts";

/** The most messages of one source that wait aside, unsettled. */
const MOST_WAITING = 1000;
/** While messages that chose their target keep meeting an outage, this many times more are tried at each step. */
const LOOK_AHEAD_GROWTH = 8;
const LOOK_AHEAD_STEP_MS = 1500;
/** A fixed target without a probe may be refusing one message only. From this round on, the next messages show whether it is. */
const FIRST_ROUND_WITH_OTHERS = 5;
const MOST_OTHERS = 8;
const REMEMBERED_MESSAGES = 10_000;
/** For this long after a target has accepted a message that it refused before, it may be refusing at random. */
const UNSTEADY_MS = 30_000;

/** One try of a message that ended in an outage. */
export interface InterruptedTry {
  /** Without one, the message is never found to be at fault. */
  readonly key?: string | undefined;
  /** The message chose the target, so others may not need it. */
  readonly computed?: boolean;
  /** Made when the try ended. Later it tells whether the target has accepted another message since. */
  readonly servedOthers?: (() => boolean) | undefined;
  /** The message stays unsettled for now, and the source may take the next. Absent if the source cannot do so. */
  readonly waitAside?: (() => void) | undefined;
  settle(outcome: Outcome): void;
}

/** What is known of a message that has met an outage. */
interface History {
  readonly target: string;
  /** Its place among the messages that wait, which it keeps through its tries. */
  readonly order: number;
  readonly servedOthers: (() => boolean) | undefined;
  /** Its target's record at the time of its latest try. */
  readonly before: Readonly<TargetRecord>;
  atFault: boolean;
}

/** How other messages have fared with a target. It outlasts the target's outages. */
interface TargetRecord {
  /** Messages that met an outage for the first time. */
  refused: number;
  /** Messages that passed after they had met one. */
  recovered: number;
  recoveredAt: number;
}

interface Waiting {
  readonly order: number;
  giveBack(): void;
}

class Target {
  readonly backoff = outageBackoff();
  /** Oldest first. */
  readonly waiting: Waiting[] = [];
  outage: Outage;
  computed = false;
  rounds = 0;
  /** How many messages may wait aside before the source pauses. */
  lookAhead = 0;
  pausesSource = false;
  /** Its probe has passed. It is remembered until a message passes too, so that its back-off goes on growing. */
  probed = false;
  /** Set from the start of a wait until the probe after it has answered. */
  retry: { readonly timer: Timer; readonly due: number } | undefined;
  lookAheadTimer: Timer | undefined;

  constructor(outage: Outage) {
    this.outage = outage;
  }

  giveBackAll(): void {
    for (const message of this.waiting.splice(0)) message.giveBack();
  }

  /** The oldest tests the target. One other goes with it, in turn, since the oldest may be refused for its own sake. */
  giveBackSome(): void {
    const chosen = this.waiting.splice(0, 1);
    if (this.waiting.length > 0) chosen.push(...this.waiting.splice(this.rounds % this.waiting.length, 1));
    for (const message of chosen) message.giveBack();
  }

  cancelTimers(): void {
    this.retry?.timer.cancel();
    this.lookAheadTimer?.cancel();
  }
}

/** A target that asks for a wait, or refuses the login, speaks of itself and not of the message. */
function mayBeTheMessage({ retryAfterMs, refusedLogin }: Outage): boolean {
  return !retryAfterMs && !refusedLogin;
}

/** For a target without a probe. A message is not to blame while the target refuses others too, be it now and then. */
function isRefusedAlone({ before, atFault, servedOthers }: History, now: TargetRecord): boolean {
  if (now.recovered > before.recovered) return false;
  const isSteady = now.refused === before.refused && clock.monotonic() - now.recoveredAt > UNSTEADY_MS;
  return (atFault && isSteady) || servedOthers?.() === true;
}

/** The outages that one source's messages have met. `changed` is called whenever `paused` or a description may differ. */
export class Outages {
  readonly #changed: () => void;
  readonly #targets = new Map<string, Target>();
  readonly #histories = new LRUCache<string, History>({ maxSize: REMEMBERED_MESSAGES, sizeCalculation: () => 1 });
  readonly #records = new LRUCache<string, TargetRecord>({ maxSize: REMEMBERED_MESSAGES, sizeCalculation: () => 1 });
  #order = 0;
  #probing = 0;
  /** Messages have passed while others waited for a target, so this source feeds several. */
  #severalTargets = false;
  #keepsMessages = true;

  constructor(changed: () => void) {
    this.#changed = changed;
  }

  /** Whether any target is unwell, or has yet to accept a message since it was. */
  get any(): boolean {
    return this.#targets.size > 0 || this.#histories.size > 0;
  }

  /** The source must take no message. */
  get paused(): boolean {
    return this.#probing > 0 || [...this.#targets.values()].some((target) => target.pausesSource);
  }

  /** Why the source as a whole is held up. */
  get reason(): string | undefined {
    const target = this.#unwell().find((candidate) => !this.#holdsUpOnlyItsOwn(candidate));
    return target && messageOf(target.outage);
  }

  /** Which messages wait while the others go on. */
  get note(): string | undefined {
    const [first, ...others] = this.#unwell().filter((target) => this.#holdsUpOnlyItsOwn(target));
    if (!first) return undefined;
    const more = others.length > 0 ? ` (and ${others.length} more targets)` : "";
    return `Some messages wait, while the others go on: ${messageOf(first.outage)}${more}`;
  }

  /** Decides how a try that met an outage is settled, and when. */
  interrupted(outage: Outage, attempt: InterruptedTry): void {
    const name = outage.target ?? outage.message;
    const known = attempt.key === undefined ? undefined : this.#histories.get(attempt.key);
    const earlier = known?.target === name ? known : undefined;
    const record = this.#recordOf(name);
    if (!earlier) record.refused++;
    const history: History = {
      target: name,
      order: known?.order ?? this.#order++,
      servedOthers: outage.servedOthers ?? attempt.servedOthers,
      before: { ...record },
      atFault: false,
    };
    if (attempt.key !== undefined) this.#histories.set(attempt.key, history);
    if (!earlier || !mayBeTheMessage(outage)) this.#waitFor(outage, attempt, history);
    else if (outage.probe) void this.#askProbe(outage, attempt, history, earlier);
    else if (isRefusedAlone(earlier, record)) this.#blame(outage, attempt, history, earlier);
    else this.#waitFor(outage, attempt, history);
  }

  /** Learns from a try that was done or has failed. Call it before the message is settled, so that those given back come next. */
  ended(key: string | undefined, { status }: Outcome): void {
    const own = key === undefined ? undefined : this.#histories.get(key)?.target;
    if (key !== undefined) this.#histories.delete(key);
    if (own !== undefined && status === "done") this.#recovered(own);
    if (this.#targets.size === 0) return;
    for (const [name, target] of this.#targets) {
      const waitsForAMessage = !target.retry && target.waiting.length === 0;
      // A message that was under way before the outage began proves nothing, and must not cut a wait short.
      const passed = name === own && !target.pausesSource;
      if (passed || waitsForAMessage) this.#forget(name, target);
      else if (status === "done" && target.waiting.length > 0 && !target.pausesSource) this.#passedBy(target);
    }
    this.#changed();
  }

  /** For a drain or a suspension. Until `keepMessages`, none waits aside. */
  giveBackMessages(): void {
    this.#keepsMessages = false;
    for (const target of this.#targets.values()) target.giveBackAll();
  }

  keepMessages(): void {
    this.#keepsMessages = true;
  }

  clear(): void {
    for (const [name, target] of this.#targets) this.#forget(name, target);
    this.#histories.clear();
    this.#records.clear();
    this.#changed();
  }

  #recordOf(name: string): TargetRecord {
    const record = this.#records.get(name) ?? { refused: 0, recovered: 0, recoveredAt: -Infinity };
    this.#records.set(name, record);
    return record;
  }

  #recovered(name: string): void {
    const record = this.#recordOf(name);
    record.recovered++;
    record.recoveredAt = clock.monotonic();
  }

  #unwell(): Target[] {
    return [...this.#targets.values()].filter((target) => !target.probed);
  }

  #holdsUpOnlyItsOwn(target: Target): boolean {
    return target.computed && this.#severalTargets && !target.pausesSource;
  }

  #forget(name: string, target: Target): void {
    this.#targets.delete(name);
    target.cancelTimers();
    target.giveBackAll();
  }

  #passedBy(target: Target): void {
    // A fixed target has evidently accepted a message, so those that wait for it need not.
    if (target.computed) this.#severalTargets = true;
    else target.giveBackAll();
  }

  async #askProbe(outage: Outage, attempt: InterruptedTry, history: History, earlier: History): Promise<void> {
    this.#probing++;
    this.#changed();
    const failure = await probe(outage);
    if (failure) this.#waitFor(failure, attempt, history);
    else this.#blame(outage, attempt, history, earlier);
    this.#probing--;
    this.#changed();
  }

  #blame(outage: Outage, attempt: InterruptedTry, history: History, earlier: History): void {
    const uncountedTries = earlier.atFault ? 0 : 1;
    const target = this.#targets.get(history.target);
    history.atFault = true;
    if (target && !target.pausesSource) this.#forget(history.target, target);
    this.#changed();
    attempt.settle({ status: "failed", error: outage, uncountedTries });
  }

  #waitFor(outage: Outage, attempt: InterruptedTry, { target: name, order }: History): void {
    const target = this.#targets.get(name) ?? new Target(outage);
    this.#targets.set(name, target);
    target.outage = outage;
    target.probed = false;
    target.computed = attempt.computed === true || outage.computed;
    const askedUntil = clock.monotonic() + outage.retryAfterMs;
    if (!target.retry) this.#startRound(name, target);
    else if (outage.retryAfterMs > 0 && askedUntil > target.retry.due)
      this.#retryAfter(outage.retryAfterMs, name, target);

    const giveBack = (): void => attempt.settle({ status: "outage", error: outage });
    const keeps = attempt.waitAside !== undefined && (target.computed || target.lookAhead > 0) && this.#hasRoom();
    if (keeps) {
      const before = target.waiting.findLastIndex((other) => other.order < order);
      target.waiting.splice(before + 1, 0, { order, giveBack });
    }
    const goesOn = target.computed && this.#severalTargets;
    if (!keeps || (!goesOn && target.waiting.length > target.lookAhead)) target.pausesSource = true;
    if (keeps && target.computed && target.pausesSource) this.#lookAheadLater(target);
    this.#changed();
    if (keeps) attempt.waitAside!();
    else giveBack();
  }

  #hasRoom(): boolean {
    const waiting = [...this.#targets.values()].reduce((sum, target) => sum + target.waiting.length, 0);
    return this.#keepsMessages && waiting < MOST_WAITING;
  }

  #lookAheadLater(target: Target): void {
    target.lookAheadTimer ??= clock.after(LOOK_AHEAD_STEP_MS, () => {
      target.lookAheadTimer = undefined;
      target.lookAhead = Math.max(1, target.lookAhead) * LOOK_AHEAD_GROWTH;
      target.pausesSource = false;
      this.#changed();
    });
  }

  #startRound(name: string, target: Target): void {
    const { outage } = target;
    target.rounds++;
    if (!target.computed) {
      const triesOthers = !outage.probe && mayBeTheMessage(outage);
      const others = Math.min(MOST_OTHERS, target.rounds - FIRST_ROUND_WITH_OTHERS + 1);
      target.lookAhead = triesOthers ? Math.max(0, others) : 0;
    }
    this.#retryAfter(target.backoff.next(outage), name, target);
  }

  #retryAfter(ms: number, name: string, target: Target): void {
    target.retry?.timer.cancel();
    const timer = clock.after(ms, () => {
      void this.#endRound(name, target);
    });
    target.retry = { timer, due: clock.monotonic() + ms };
  }

  async #endRound(name: string, target: Target): Promise<void> {
    const { outage, retry } = target;
    const failure = outage.probe && (await probe(outage));
    if (this.#targets.get(name) !== target || target.retry !== retry) return;
    target.retry = undefined;
    if (failure) {
      target.outage = failure;
      this.#startRound(name, target);
    } else {
      target.probed = outage.probe !== undefined;
      target.pausesSource = false;
      if (target.probed) target.giveBackAll();
      else target.giveBackSome();
      // Those that were given back may go to another consumer, and never end a round here.
      if (target.waiting.length > 0) this.#startRound(name, target);
    }
    this.#changed();
  }
}

/** Gives the outage as it is now, or nothing if the target is well. */
async function probe(outage: Outage): Promise<Outage | undefined> {
  try {
    await outage.probe!();
    return undefined;
  } catch (error) {
    return isOutage(error) && error.probe ? error : outage;
  }
}
