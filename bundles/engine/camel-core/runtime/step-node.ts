import type { Place } from "caravanserai";
import { clock, isOutage, running } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import type { Timing } from "../spi/admin.ts";
import { tracing } from "../spi/tracing.ts";
import { currentExchange } from "./current-exchange.ts";
import { after, attempt, ignore, type Wait } from "./flow.ts";
import type { RouteExchange, SavedMessage } from "./exchange.ts";
import { noteOutage } from "./outage-places.ts";
import type { RoutePlace, StepPlace } from "./places.ts";
import type { Watch } from "./watch.ts";

export { attempt } from "./flow.ts";

/** Steps that compute their endpoint from the message. */
const COMPUTING = new Set(["toD", "recipientList", "routingSlip", "dynamicRouter"]);
/** Steps whose children only some messages reach. */
const CHOOSING = new Set(["choice", "filter", "doCatch", "onException"]);
/** Steps that only look at their message or change it. */
const UNNOTICED = new Set([
  ...["setBody", "transform", "convertBodyTo", "marshal", "unmarshal", "validate", "businessKey", "log"],
  ...["setHeader", "setHeaders", "removeHeader", "removeHeaders", "setProperty", "removeProperty", "removeProperties"],
  ...["choice", "when", "otherwise", "filter", "pipeline", "step", "stop"],
]);

/** A step's work. It may throw or reject, or leave a failure in `x.exception`. */
export type Action = (x: RouteExchange) => unknown;
/** Compiled steps. They never throw: a failure is left in `x.exception`. */
export type Flow = (x: RouteExchange) => Wait;

export class Stopwatch {
  count = 0;
  #min = Infinity;
  #max = 0;
  #sum = 0;
  #last = 0;

  record(elapsed: number): void {
    this.count++;
    this.#min = Math.min(this.#min, elapsed);
    this.#max = Math.max(this.#max, elapsed);
    this.#sum += elapsed;
    this.#last = elapsed;
  }

  read(): Timing {
    return { count: this.count, min: this.#min, mean: this.#sum / this.count, max: this.#max, last: this.#last };
  }
}

export interface FailureHandler {
  /** It may try a step again. */
  readonly retries: boolean;
  handle(x: RouteExchange, action: Action, saved: SavedMessage | undefined): Wait;
}

function cutOff(x: RouteExchange): undefined {
  x.exception ??= x.unit.abortReason;
}

/** Apart from `perform`, where a closure would cost every step an allocation. */
function asCurrent(action: Action, x: RouteExchange): unknown {
  return currentExchange.run(x, () => withinTrace(action, x));
}

/** Runs the user's code so that the libraries it calls can find the exchange's trace. */
export function withinTrace<X extends Exchange>(code: (x: X) => unknown, x: X): unknown {
  return tracing.tracer ? tracing.tracer.activate(x, code) : code(x);
}

/** `whileRunning` would cost it a closure. */
function callOut(bundleId: number, action: Action, x: RouteExchange): unknown {
  const outer = running.shared[0]!;
  running.shared[0] = bundleId;
  try {
    return currentExchange.followed ? asCurrent(action, x) : withinTrace(action, x);
  } finally {
    running.shared[0] = outer;
  }
}

/** One compiled step: it counts, hands failures to the error handler, and shows itself to whoever watches. */
export class StepNode implements StepPlace {
  readonly route: RoutePlace;
  readonly id: string;
  readonly kind: string;
  readonly label: string;
  readonly at: Place | undefined;
  readonly children: StepNode[] = [];
  action: Action = ignore;
  handler: FailureHandler | undefined;
  /** The handler may try the step again, from the message as it was. */
  retries = false;
  /** It runs code that may act outside the journal, so the exchange's earlier sends must be on disk first. */
  callsOut = false;
  /** Unless it calls out, it may run before its message's turn. */
  runsAhead: boolean;
  /** Only some messages reach each of its children. */
  chooses: boolean;
  /** Its endpoint is computed from the message. */
  computes: boolean;
  /** It stands below a step that chooses. */
  conditional = false;
  /** Its own action only lets a copy go, which says nothing of the target. */
  detaches = false;
  total = 0;
  failed = 0;
  stopwatch: Stopwatch | undefined;
  readonly #watch: Watch;
  /** Numbers its tries as they begin, and remembers the latest of them that has passed. */
  #begun = 0;
  #latestPassed = 0;

  constructor(
    route: RoutePlace & { readonly watch: Watch },
    id: string,
    kind: string,
    label: string,
    at: Place | undefined,
  ) {
    this.route = route;
    this.#watch = route.watch;
    this.id = id;
    this.kind = kind;
    this.label = label;
    this.at = at;
    this.runsAhead = UNNOTICED.has(kind);
    this.chooses = CHOOSING.has(kind);
    this.computes = COMPUTING.has(kind);
  }

  get bundleId(): number {
    return this.route.deployment.bundle.id;
  }

  get dependsOnMessage(): boolean {
    return this.conditional || this.computes;
  }

  run(x: RouteExchange): Wait {
    if (x.unit.aborted) return cutOff(x);
    if (x.unit.turn !== undefined && (this.callsOut || !this.runsAhead)) return this.#runInTurn(x);
    if (this.callsOut) {
      if (x.awaitsFlush) return this.#runAfterFlush(x);
      x.unit.acted = true;
    }
    this.total++;
    x.step = this;
    return this.#watch.on ? this.#watched(x) : this.perform(this.action, x);
  }

  #runInTurn(x: RouteExchange): Wait {
    return after(x.unit.takeTurn(), () => this.run(x));
  }

  async #runAfterFlush(x: RouteExchange): Promise<void> {
    await attempt(() => x.flushed(), x);
    if (x.exception === undefined) await this.run(x);
  }

  /** Runs an action under this step's error handler. */
  perform(action: Action, x: RouteExchange): Wait {
    const saved = this.retries ? x.save() : undefined;
    const serial = this.detaches && (action === this.action || action === this.#traced) ? 0 : ++this.#begun;
    const outer = running.step;
    running.step = this;
    try {
      const result = this.callsOut ? callOut(this.bundleId, action, x) : action(x);
      running.step = outer;
      if (result !== undefined && result instanceof Promise) return this.#await(result, action, x, saved, serial);
    } catch (error) {
      running.step = outer;
      x.fail(error);
    }
    return x.exception === undefined ? this.#passed(serial) : this.#failed(action, x, saved);
  }

  #await(
    result: Promise<unknown>,
    action: Action,
    x: RouteExchange,
    saved: SavedMessage | undefined,
    serial: number,
  ): Promise<void> {
    const check = (): Wait => {
      if (x.unit.aborted) cutOff(x);
      return x.exception === undefined ? this.#passed(serial) : this.#failed(action, x, saved);
    };
    return result.then(check, (error: unknown) => {
      x.fail(error);
      return check();
    });
  }

  #passed(serial: number): undefined {
    if (serial > this.#latestPassed) this.#latestPassed = serial;
  }

  #noteOutage(x: RouteExchange): void {
    const begun = this.#begun;
    this.route.links.interrupted = { target: x.toLink, origin: x.fromRoute ?? this.route };
    noteOutage(x, {
      step: this,
      computed: this.dependsOnMessage || x.chosenAt !== undefined,
      servedOthers: this.computes ? undefined : () => this.#latestPassed > begun,
    });
  }

  #failed(action: Action, x: RouteExchange, saved: SavedMessage | undefined): Wait {
    const turn = x.unit.takeTurn();
    if (turn) return turn.then(() => (x.unit.aborted ? undefined : this.#failed(action, x, saved)));
    this.failed++;
    if (x.failedAt === undefined && isOutage(x.exception)) this.#noteOutage(x);
    x.failedAt ??= this;
    return x.exhausted ? undefined : this.handler?.handle(x, action, saved);
  }

  #watched(x: RouteExchange): Wait {
    const started = clock.monotonic();
    return after(this.perform(this.#watch.showsSteps ? this.#traced : this.action, x), () => {
      this.stopwatch ??= new Stopwatch();
      this.stopwatch.record(clock.monotonic() - started);
    });
  }

  /** The error handler tries this again in place of the action, so each try is shown, and before the handler's steps. */
  readonly #traced: Action = (x) => {
    const { trace } = this.#watch;
    const open = trace.begin(x, this);
    return after(attempt(this.action, x), () => trace.end(x, this, open, this.children.length > 0));
  };
}

/** Steps in a row, until one fails or stops the exchange. */
export function pipeline(nodes: readonly StepNode[]): Flow {
  const resume = async (wait: Promise<void>, x: RouteExchange, next: number): Promise<void> => {
    await wait;
    for (let index = next; index < nodes.length && !x.halted; index++) {
      const pending = nodes[index]!.run(x);
      if (pending) await pending;
    }
  };
  const [first] = nodes;
  if (nodes.length === 1) return (x) => first!.run(x);
  const last = nodes.length - 1;
  return (x) => {
    for (let index = 0; index <= last; index++) {
      const wait = nodes[index]!.run(x);
      if (wait !== undefined) return index === last ? wait : resume(wait, x, index + 1);
      if (x.exception !== undefined || x.stopped) break;
    }
    return undefined;
  };
}
