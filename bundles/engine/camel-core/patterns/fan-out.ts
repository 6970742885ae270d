import { flowClock } from "caravanserai/internal";
import { useOriginal, type Strategy } from "../beans/strategies.ts";
import { holdFor, outageOf, reportFailure } from "../runtime/admission.ts";
import { after, forEachIndex, Waiters, type Wait } from "../runtime/flow.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import type { Route } from "../runtime/route.ts";
import { attempt, type Action, type Flow } from "../runtime/step-node.ts";

export interface FanOutSettings {
  readonly route: Route;
  /** Without one, the exchange keeps its own message. */
  readonly strategy: Strategy | undefined;
  /** 1 for one after another. */
  readonly concurrency: number;
  /** Merges results as they come, not in the order of sending. */
  readonly streaming: boolean;
  readonly stopOnException: boolean;
  /** A branch's handled failure counts as the whole exchange's. */
  readonly shareUnitOfWork: boolean;
  readonly timeout: number;
  readonly prepare: Action | undefined;
}

/** Sends copies of one exchange down branches, and gathers what comes back. */
export class FanOut {
  /** No further branch is to be sent. */
  over = false;
  readonly #x: RouteExchange;
  readonly #settings: FanOutSettings;
  readonly #strategy: Strategy | undefined;
  readonly #deadline: number;
  /** No send of the steps before it has yet to reach the disk. */
  readonly #startsFlushed: boolean;
  #result: RouteExchange | undefined;
  /** The first branch whose failure the exchange will end with. */
  #failed: RouteExchange | undefined;
  #stoppedBy: RouteExchange | undefined;
  #sent = 0;
  #merged = 0;
  /** With the hold of each that has outlasted the timeout. */
  #running: Map<RouteExchange, ((error: unknown) => void) | undefined> | undefined;
  #finished: Map<number, RouteExchange> | undefined;
  #progress: Waiters | undefined;
  #merging: Wait;

  constructor(x: RouteExchange, settings: FanOutSettings) {
    this.#x = x;
    this.#settings = settings;
    this.#startsFlushed = !x.awaitsFlush;
    this.#strategy = settings.strategy === useOriginal ? undefined : settings.strategy;
    this.#deadline =
      settings.timeout > 0 && settings.concurrency > 1 ? flowClock.monotonic() + settings.timeout : Infinity;
  }

  /** Returns a promise when the next branch must wait. */
  send(branch: RouteExchange, flow: Flow): Wait {
    if (branch.unit.aborted) this.over = true;
    // The parts of a split do not wait for each other's sends. What follows the split waits for all.
    if (branch.isPart && this.#startsFlushed) branch.ignoredWrites = branch.unit.writes;
    if (this.#settings.shareUnitOfWork) branch.original = this.#x.original;
    else if (this.#settings.route.deployment.keepsOriginals) branch.original = branch.save();
    if (this.#settings.concurrency > 1) return this.#sendBeside(branch, flow);
    const wait = this.#start(branch, flow);
    return wait === undefined ? this.#finishAndMerge(branch) : this.#mergeAfter(wait, branch);
  }

  /** Sends `count` branches, each made when its turn comes. */
  sendEach(count: number, send: (index: number) => Wait): Wait {
    return forEachIndex(count, send, () => this.over);
  }

  // The methods that make closures stand apart, since a closure costs its function an allocation on every call.
  #start(branch: RouteExchange, flow: Flow): Wait {
    return this.#settings.prepare ? this.#prepareAndStart(branch, flow) : flow(branch);
  }

  #prepareAndStart(branch: RouteExchange, flow: Flow): Wait {
    return after(attempt(this.#settings.prepare!, branch), () => (branch.halted ? undefined : flow(branch)));
  }

  #finishAndMerge(branch: RouteExchange): Wait {
    const finishing = branch.finish();
    return finishing === undefined ? this.#merge(branch) : this.#mergeAfter(finishing, branch);
  }

  #mergeAfter(wait: Promise<void>, branch: RouteExchange): Promise<void> {
    return wait.then(() => this.#finishAndMerge(branch));
  }

  #merge(branch: RouteExchange): Wait {
    if (this.#strategy === undefined) return this.#judge(branch);
    // The strategy sees a failure first, and may clear it.
    try {
      const result = this.#strategy.aggregate(this.#result, branch);
      if (result instanceof Promise) return this.#awaitStrategy(result, branch);
      this.#result = result ?? undefined;
    } catch (error) {
      branch.fail(error);
    }
    return this.#judge(branch);
  }

  async #awaitStrategy(merging: Promise<RouteExchange | undefined>, branch: RouteExchange): Promise<void> {
    try {
      this.#result = (await merging) ?? undefined;
    } catch (error) {
      branch.fail(error);
    }
    this.#judge(branch);
  }

  #judge(branch: RouteExchange): undefined {
    if (branch.exception === undefined && !branch.handled) return;
    const { stopOnException, shareUnitOfWork, route } = this.#settings;
    if (branch.exception === undefined) {
      if (stopOnException || shareUnitOfWork) this.#stoppedBy ??= branch;
    } else if (this.#failed) {
      reportFailure(branch, route);
    } else {
      this.#failed = branch;
    }
    // During an outage every other branch would fail too, and the source will deliver the whole message again.
    const interrupted = branch.unit.aborted || outageOf(branch) !== undefined;
    if (interrupted && branch.exception !== undefined) this.#failed = branch;
    this.over ||= stopOnException || interrupted;
  }

  #sendBeside(branch: RouteExchange, flow: Flow): Wait {
    this.#running ??= new Map<RouteExchange, ((error: unknown) => void) | undefined>();
    const running = this.#running;
    this.#finished ??= new Map<number, RouteExchange>();
    const finished = this.#finished;
    this.#progress ??= new Waiters();
    const progress = this.#progress;
    const { streaming, concurrency } = this.#settings;
    const position = this.#sent++;
    running.set(branch, undefined);
    const ended = (): Wait => {
      const finishing = branch.finish();
      if (finishing) return finishing.then(ended);
      const release = running.get(branch);
      running.delete(branch);
      if (release) {
        reportFailure(branch, this.#settings.route);
        release(outageOf(branch));
        return undefined;
      }
      finished.set(streaming || !this.#strategy ? this.#merged + finished.size : position, branch);
      this.#mergeFinished();
      return undefined;
    };
    void after(this.#start(branch, flow), ended);
    const hasRoom = (): boolean => running.size < concurrency;
    return hasRoom()
      ? undefined
      : progress.until(hasRoom, this.#timeLeft()).then((room) => {
          this.over ||= !room;
        });
  }

  #mergeFinished(): void {
    for (
      let next = this.#finished!.get(this.#merged);
      next && !this.#merging;
      next = this.#finished!.get(this.#merged)
    ) {
      this.#finished!.delete(this.#merged++);
      this.#merging = this.#merge(next)?.then(() => {
        this.#merging = undefined;
        this.#mergeFinished();
      });
    }
    this.#progress!.wake();
  }

  #timeLeft(): number {
    return this.#deadline === Infinity ? -1 : Math.max(0, this.#deadline - flowClock.monotonic());
  }

  async #awaitBranches(): Promise<void> {
    await this.#progress!.until(() => this.#merged === this.#sent && !this.#merging, this.#timeLeft());
    // Past the timeout the exchange goes on without the late ones, but its source waits for them.
    for (const late of this.#running!.keys()) this.#running!.set(late, holdFor(late, this.#settings.route));
    while (this.#merging) await this.#merging;
    for (const [, branch] of [...this.#finished!].sort(([first], [second]) => first - second))
      await this.#merge(branch);
  }

  /** Waits for the branches, and makes their result the exchange's. */
  end(): Wait {
    return after(this.#merged < this.#sent || this.#merging ? this.#awaitBranches() : undefined, () => {
      const x = this.#x;
      const result = this.#result;
      const { stopOnException } = this.#settings;
      return after(result && this.#strategy?.onCompletion?.(result), () => {
        if (this.#stoppedBy && stopOnException) x.adopt(this.#stoppedBy);
        else if (result && !(this.#failed && stopOnException)) x.adopt(result);
        const decisive = this.#failed ?? this.#stoppedBy;
        if (decisive) x.adoptState(decisive);
      });
    });
  }
}
