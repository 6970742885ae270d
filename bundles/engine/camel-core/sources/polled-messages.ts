import { fateOf, outcomeOf, type Outcome, type RetryPolicy } from "caravanserai/delivery";
import { flowClock, explain } from "caravanserai/internal";
import type { MessageIdentity } from "../spi/component.ts";
import type { RunningSite } from "../spi/site.ts";
import { engineState } from "../state/store.ts";
import { digest, PARKED_IN_PLACE, type ParkedRecord, type ParkedRecords } from "./parked-in-place.ts";

const LONGEST_CAUSE = 4000;

/** A message that stays at its source until it is acknowledged, so that each poll finds it again. */
export interface PolledMessage extends Pick<MessageIdentity, "key" | "parts"> {
  /** What a person knows it by. */
  readonly name: string;
  /** Where a person finds it. */
  readonly location?: string;
  /** For `parked:show`. It must be something that the journal can store. */
  content?(): unknown;
  /** What it throws becomes the try's outcome. */
  acknowledge(): unknown;
  /** Called after any other end, unless `park` is. */
  giveBack?(outcome: Outcome): unknown;
  /** Moves it out of the polls' way, and lists it by itself. Without this, or if it gives false, it is parked where it lies. */
  park?(cause: string, tries: number): Promise<boolean>;
}

export interface PolledOptions {
  /** One word for the parked list, such as `row`. */
  readonly kind: string;
  /** The folder or table, with secrets masked. */
  readonly origin: string;
  readonly retry: RetryPolicy;
  /** What it parks in place is passed over only while it runs, as for a step that reads a lookup table at each start. */
  readonly forgetsAtStop?: boolean;
}

interface Failing {
  readonly tries: number;
  readonly retryAt: number;
}

/** Counts the tries of one polled source's messages, and says which of them a poll is to take. */
export class PolledMessages {
  readonly #site: RunningSite;
  readonly #options: PolledOptions;
  readonly #records: ParkedRecords;
  /** Begins the ids of this source's parked messages. */
  readonly #prefix: string;
  readonly #underWay = new Set<string>();
  readonly #failing = new Map<string, Failing>();
  /** Since this poll began. Its answer may be older than their acknowledgement. */
  readonly #justEnded = new Set<string>();
  /** The keys of failing messages and the ids of parked ones that this poll has met. */
  readonly #seen = new Set<string>();
  #nextRetryAt = Infinity;

  constructor(site: RunningSite, options: PolledOptions) {
    this.#site = site;
    this.#records = engineState(site.ctx, PARKED_IN_PLACE);
    this.#options = options;
    this.#prefix = digest(`${site.ctx.bundle.name}/${site.stepId} ${options.origin}`, 6);
    site.scope.own("parked messages", () => {
      if (options.forgetsAtStop) for (const id of this.#ownIds()) this.#records.map.delete(id);
      this.#showParked(0);
    });
  }

  /** How long until a message that this poll has passed over is due again. Infinity if there is none. */
  get nextRetryIn(): number {
    return Math.max(0, this.#nextRetryAt - flowClock.monotonic());
  }

  beginPoll(): void {
    this.#justEnded.clear();
    this.#seen.clear();
    this.#nextRetryAt = Infinity;
  }

  /** False while it is under way, waits for its next try, is parked or is discarded. */
  wants(key: string): boolean {
    const failing = this.#failing.get(key);
    if (failing) this.#seen.add(key);
    if (this.#records.map.size > 0) {
      const id = this.#idOf(key);
      if (this.#records.map.has(id)) {
        this.#seen.add(id);
        return false;
      }
    }
    if (this.#underWay.has(key) || this.#justEnded.has(key)) return false;
    if (!failing || failing.retryAt <= flowClock.monotonic()) return true;
    this.#nextRetryAt = Math.min(this.#nextRetryAt, failing.retryAt);
    return false;
  }

  isDiscarded(key: string): boolean {
    return this.#records.map.size > 0 && this.#records.map.get(this.#idOf(key))?.discarded === true;
  }

  /** The poll has asked `wants` of all that is there, so what it has not met has gone or changed. */
  sawAll(): void {
    const { map } = this.#records;
    for (const key of this.#failing.keys()) {
      if (!this.#seen.has(key) && !this.#underWay.has(key)) this.#failing.delete(key);
    }
    for (const id of this.#ownIds()) if (!this.#seen.has(id)) map.delete(id);
    this.countParked();
  }

  /** Brings the count in `bundle:diag` up to date. */
  countParked(): void {
    const { map } = this.#records;
    this.#showParked(this.#ownIds().filter((id) => !map.get(id)!.discarded).length);
  }

  begin(key: string): void {
    this.#underWay.add(key);
  }

  /** Acknowledges the message, or has it tried again, or parks it. Gives the outcome that counted, and never rejects. */
  async settle(message: PolledMessage, routed: Outcome): Promise<Outcome> {
    const { key } = message;
    const outcome = routed.status === "done" ? await this.#acknowledge(message) : routed;
    try {
      if (outcome.status === "done") this.#failing.delete(key);
      else if (outcome.status === "failed") await this.#fail(message, outcome);
      else await message.giveBack?.(outcome);
    } catch (error) {
      this.#site.log.warn(
        "%s could not be given back or parked, and will come again: %s",
        message.name,
        explain(error),
      );
    }
    this.#underWay.delete(key);
    this.#justEnded.add(key);
    return outcome;
  }

  /** Records a message as parked where it lies, and gives its id. It is safe once `flushed` resolves. */
  record(key: string, details: Omit<ParkedRecord, "kind" | "origin" | "route">): string {
    const { kind, origin } = this.#options;
    const id = this.#idOf(key);
    this.#records.map.set(id, { kind, origin, route: this.#site.routeId, ...details });
    this.#seen.add(id);
    return `${kind}:${id}`;
  }

  async #acknowledge(message: PolledMessage): Promise<Outcome> {
    try {
      await message.acknowledge();
      return outcomeOf(undefined);
    } catch (error) {
      return outcomeOf(error);
    }
  }

  async #fail(message: PolledMessage, outcome: Outcome): Promise<void> {
    const { key, name, location = name } = message;
    const { retry } = this.#options;
    const counted = (this.#failing.get(key)?.tries ?? 0) + 1;
    const tries = counted + (outcome.uncountedTries ?? 0);
    const wait = retry.delay(tries);
    const masked = this.#site.ctx.container.log.mask(explain(outcome.error));
    const cause = masked.replaceAll(/\n\s*/g, " ").slice(0, LONGEST_CAUSE);
    // Set first, so that a message whose parking fails also waits before it comes again.
    this.#failing.set(key, { tries, retryAt: flowClock.monotonic() + wait });
    this.#seen.add(key);
    if (fateOf(outcome, counted, retry) === "retry") {
      const limit = retry.maximum < 0 ? "" : ` of ${retry.maximum + 1}`;
      this.#site.log.warn(
        "%s failed on try %d%s, and is tried again in %d ms: %s",
        location,
        tries,
        limit,
        wait,
        cause,
      );
      await message.giveBack?.(outcome);
      return;
    }
    if (!(await message.park?.(cause, tries))) await this.#parkInPlace(message, outcome, cause, tries);
    this.#failing.delete(key);
  }

  async #parkInPlace(message: PolledMessage, outcome: Outcome, cause: string, tries: number): Promise<void> {
    await message.giveBack?.(outcome);
    const { key, name, location } = message;
    const content = message.content && { body: message.content() };
    const id = this.record(key, { name, location, cause, tries, parkedAt: flowClock.now(), content });
    await this.#records.flushed();
    this.#site.log.error('%s is parked until "parked:replay %s": %s', location ?? name, id, cause);
  }

  #idOf(key: string): string {
    return this.#prefix + digest(key, 12);
  }

  #ownIds(): string[] {
    const { map } = this.#records;
    return map.size === 0 ? [] : [...map.keys()].filter((id) => id.startsWith(this.#prefix));
  }

  #showParked(count: number): void {
    const { kind, origin } = this.#options;
    const { ctx, routeId } = this.#site;
    const things = count === 1 ? `1 ${kind} is` : `${count} ${kind}s are`;
    const note = `${things} parked at ${origin}. parked:list says why, and parked:replay tries again.`;
    ctx.setCondition(`${kind}s parked in place by ${routeId} at ${origin}`, count > 0 ? note : undefined, "note");
  }
}
