import { duration, flag, integer, type Values } from "caravanserai";
import { budget, Fifo, flowClock, runsSingletons, weigh, type Timer } from "caravanserai/internal";
import { compare, isNothing, javaError, toText } from "caravanserai/values";
import type { DetachedWork } from "../runtime/detached.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { after, andThen, attempt, repeat } from "../runtime/flow.ts";
import type { Flow } from "../runtime/step-node.ts";
import { toCount } from "../spi/conversion.ts";
import { refused, noEffect } from "../spi/options.ts";
import type { Awaitable } from "../spi/site.ts";
import { expressionOf, partOf, stepKind, type StepSite } from "../spi/step.ts";
import { expressionIdentity } from "../state/placement.ts";
import { captureMessage } from "../state/stored-message.ts";
import { postAtCommit } from "../workers/posts.ts";
import { detach, detachedCopy, DURABLE, stepHandOvers } from "./detach.ts";

const INVALID = { ignoreInvalidExchanges: flag({ doc: "Drops a message that has no place in the order." }) };

const BATCH = {
  ...INVALID,
  batchSize: integer({ doc: "Sorts and sends when this many have come.", default: 100, min: 1 }),
  batchTimeout: duration({ doc: "Or this long after the first.", default: "1s" }),
  allowDuplicates: flag({ doc: "Keeps messages with equal keys." }),
  reverse: flag({ doc: "Sends the highest first." }),
};

const STREAM = {
  ...INVALID,
  capacity: integer({ doc: "The most messages that may wait.", default: 1000, min: 1 }),
  timeout: duration({ doc: "How long a message waits for those before it.", default: "1s" }),
  rejectOld: flag({ doc: "Fails a message that comes after a later one was sent." }),
};

const BATCH_CONFIG = { options: BATCH, aliases: ["batch-config"] };
const STREAM_CONFIG = {
  options: STREAM,
  omitted: [
    refused("Let the expression give a whole number that counts up.", "comparator"),
    noEffect("A message is sent as soon as it is due.", "deliveryAttemptInterval"),
  ],
  aliases: ["stream-config"],
};

interface Held {
  readonly work: DetachedWork;
  readonly key: unknown;
  readonly since: number;
}

/** Holds messages, and sends them on one at a time. */
abstract class Resequencer {
  readonly #site: StepSite;
  readonly #flow: Flow;
  /** Those that are due, in their order. */
  readonly #line = new Fifo<DetachedWork>();
  #sending = false;
  #timer: Timer | undefined;
  #timerDue: number | undefined;

  constructor(site: StepSite, flow: Flow) {
    this.#site = site;
    this.#flow = flow;
    site.deployment.flushers.push(() => this.review(true));
    if (site.running) site.scope.own("resequencer", () => this.#timer?.cancel());
  }

  /** Sends what is due, or everything, and gives the time at which to look again. */
  protected abstract sendDue(everything: boolean): number | undefined;

  review(everything = false): void {
    const next = this.sendDue(everything);
    if (next !== undefined) this.#lookAgainAt(next);
    this.#sendLine();
  }

  #lookAgainAt(time: number): void {
    // During a drain, what is still coming in gets a moment to be sorted with the rest.
    const draining = this.#site.deployment.paused;
    // A timer that is due earlier will do, since it looks again.
    if (!draining && time >= (this.#timerDue ?? Infinity)) return;
    this.#timer?.cancel();
    this.#timerDue = draining ? undefined : time;
    const lookAgain = (): void => {
      this.#timerDue = undefined;
      this.review(draining && this.#site.deployment.paused);
    };
    this.#timer = flowClock.after(draining ? 10 : Math.max(1, time - flowClock.monotonic()), lookAgain);
  }

  protected dropDuplicate({ work, key }: Held): void {
    work.end();
    this.#site.log.warn(
      "Route %s dropped a second message with the key %s at %s.",
      this.#site.routeId,
      toText(key),
      this.#site.node.id,
    );
  }

  protected send({ work }: Held): void {
    this.#line.push(work);
  }

  /** A batch whose steps never wait goes through in one run. */
  #sendLine(): void {
    if (this.#sending || this.#line.isEmpty()) return;
    this.#sending = true;
    void repeat(this.#sendNext);
  }

  readonly #sendNext = (): Awaitable<boolean> => {
    const work = this.#line.shift();
    this.#sending = work !== undefined;
    return work !== undefined && (work.run(this.#site.route, this.#flow)?.then(() => true) ?? true);
  };

  abstract add(held: Held): void;

  /** The key as it is ordered by. It throws for a message that must be refused. */
  check(key: unknown): unknown {
    return key;
  }
}

class BatchResequencer extends Resequencer {
  options!: Values<typeof BATCH>;
  readonly #waiting: Held[] = [];

  add(held: Held): void {
    this.#waiting.push(held);
    this.review();
  }

  protected sendDue(everything: boolean): number | undefined {
    const { batchSize, batchTimeout, allowDuplicates, reverse } = this.options;
    if (this.#waiting.length === 0) return undefined;
    const due = this.#waiting[0]!.since + batchTimeout;
    if (!everything && this.#waiting.length < batchSize && flowClock.monotonic() < due) return due;
    // One that was aborted comes again, and must not make that look like a duplicate.
    const sorted = this.#waiting
      .splice(0)
      .filter(({ work }) => !work.x.unit.aborted)
      .sort((first, second) => (reverse ? -1 : 1) * compare(first.key, second.key));
    for (const [index, held] of sorted.entries()) {
      if (allowDuplicates || index === 0 || compare(held.key, sorted[index - 1]!.key) !== 0) {
        this.send(held);
      } else {
        this.dropDuplicate(held);
      }
    }
    return undefined;
  }
}

class StreamResequencer extends Resequencer {
  options!: Values<typeof STREAM>;
  readonly #waiting = new Map<number, Held>();
  /** Theirs, the highest first. Numbers alone are moved many times faster than objects. */
  readonly #keys: number[] = [];
  #last: number | undefined;

  override check(value: unknown): number {
    const key = toCount(value)!;
    if (this.options.rejectOld && this.#last !== undefined && key < this.#last) {
      throw javaError("MessageRejectedException", `Message ${key} came after ${this.#last} was sent.`);
    }
    return key;
  }

  add(held: Held): void {
    const key = toCount(held.key)!;
    const earlier = this.#waiting.get(key);
    if (earlier && !earlier.work.x.unit.aborted) return this.dropDuplicate(held);
    this.#waiting.set(key, { work: held.work, key, since: held.since });
    if (!earlier) this.#keys.splice(this.#positionOf(key), 0, key);
    this.review();
  }

  #positionOf(key: number): number {
    let low = 0;
    let high = this.#keys.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#keys[middle]! > key) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  protected sendDue(everything: boolean): number | undefined {
    while (this.#keys.length > 0) {
      const first = this.#waiting.get(this.#keys.at(-1)!)!;
      const due = first.since + this.options.timeout;
      const follows = this.#last !== undefined && first.key === this.#last + 1;
      if (!everything && !follows && this.#keys.length < this.options.capacity && flowClock.monotonic() < due)
        return due;
      this.#last = this.#keys.pop()!;
      this.#waiting.delete(this.#last);
      this.send(first);
    }
    return undefined;
  }
}

export const resequence = stepKind({
  names: ["resequence"],
  summary: "Passes messages on in the order of a key.",
  shape: {
    expression: "required",
    steps: "following",
    parts: { batchConfig: BATCH_CONFIG, streamConfig: STREAM_CONFIG },
  },
  options: DURABLE,
  async compile(step, options, site) {
    const keyOf = await site.expression(expressionOf(step));
    const flow = await site.steps(step.steps);
    const stream = partOf(site, step, "streamConfig", STREAM_CONFIG);
    const batch =
      partOf(site, step, "batchConfig", BATCH_CONFIG) ?? site.settings(undefined, BATCH_CONFIG, "<batchConfig>");
    const resequencer = stream
      ? Object.assign(new StreamResequencer(site, flow), { options: stream })
      : Object.assign(new BatchResequencer(site, flow), { options: batch });
    const hold = (work: DetachedWork, key: unknown): void =>
      resequencer.add({ work, key, since: flowClock.monotonic() });
    const resume = (work: DetachedWork): void => {
      const holding = attempt((x) => andThen(keyOf(x), (key) => hold(work, key)), work.x);
      void after(holding, () => {
        if (work.x.exception !== undefined) work.end({ status: "failed", error: work.x.exception });
      });
    };
    const identity = expressionIdentity(expressionOf(step));
    const capacity = stream?.capacity ?? batch.batchSize;
    const stored = stepHandOvers(site, step, identity, runsSingletons ? resume : undefined, { needs: capacity });
    const how = { site, queue: options.durable ? stored : undefined, failsSource: true };
    const account = budget.account("resequence");
    const take = (x: RouteExchange, key: unknown): unknown => {
      if (!runsSingletons) return postAtCommit(x, captureMessage(x)(), stored!, site.engine.store);
      const bytes = weigh(x.body);
      if (!account.hasRoom(bytes)) {
        // Nothing more can come, so what is held need not wait for it.
        resequencer.review(true);
      }
      return after(account.hasRoom(bytes) ? undefined : account.acquire(0, x.signal), () => {
        const work = detach(x, detachedCopy(x), how);
        if (!work) return;
        account.charge(bytes);
        work.onEnd(() => account.release(bytes));
        hold(work, key);
      });
    };
    return (x) =>
      andThen(keyOf(x), (key) => {
        if (!isNothing(key)) return take(x, resequencer.check(key));
        if (resequencer.options.ignoreInvalidExchanges) return undefined;
        throw javaError("CamelExchangeException", "The message has no key to be ordered by.");
      });
  },
});
