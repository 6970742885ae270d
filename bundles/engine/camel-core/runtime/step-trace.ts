// Turns the beginnings and ends of steps into a trace: in true order, with each change credited to the step that made it.
import type { MessageView, Snapshot } from "../spi/admin.ts";
import type { RouteExchange } from "./exchange.ts";
import type { StepPlace } from "./places.ts";

export interface TraceOutput {
  snapshot(x: RouteExchange, node: StepPlace): Snapshot;
  show(snapshot: Snapshot): void;
}

/** A step under way. It is shown at its end, unless another step of its message is shown first. */
export interface OpenStep {
  readonly start: Snapshot;
  shown: boolean;
}

function viewOf({ headers, body }: MessageView): MessageView {
  return { headers, body };
}

function differ(one: MessageView, other: MessageView): boolean {
  return JSON.stringify(viewOf(one)) !== JSON.stringify(viewOf(other));
}

export class StepTrace {
  readonly #output: TraceOutput;
  /** By correlation id, in the order of their beginnings. */
  readonly #unshown = new Map<string, Set<OpenStep>>();
  readonly #lastShown = new WeakMap<RouteExchange, MessageView>();
  readonly #shownErrors = new WeakSet<object>();

  constructor(output: TraceOutput) {
    this.#output = output;
  }

  /** An entry that stands by itself, such as that of the source. */
  note(x: RouteExchange, snapshot: Snapshot): void {
    for (const open of this.#unshown.get(snapshot.correlationId) ?? []) {
      open.shown = true;
      this.#output.show(open.start);
    }
    this.#unshown.delete(snapshot.correlationId);
    this.#lastShown.set(x, snapshot);
    this.#output.show(snapshot);
  }

  begin(x: RouteExchange, node: StepPlace): OpenStep {
    const open = { start: this.#output.snapshot(x, node), shown: false };
    const { correlationId } = open.start;
    this.#unshown.set(correlationId, (this.#unshown.get(correlationId) ?? new Set<OpenStep>()).add(open));
    this.#lastShown.set(x, open.start);
    return open;
  }

  /** Call it before the error handler runs. A block has children; any other step's inner steps are another route's. */
  end(x: RouteExchange, node: StepPlace, open: OpenStep, isBlock: boolean): void {
    const { error, ...now } = this.#output.snapshot(x, node);
    const isNew = x.failedAt === undefined || !this.#shownErrors.has(Object(x.exception) as object);
    // A block only passes its child's failure on. A call fails with the route that it called.
    const failure = error !== undefined && (isNew || !isBlock) ? { error } : undefined;
    const before = open.shown && isBlock ? this.#lastShown.get(x)! : open.start;
    const unshown = this.#unshown.get(now.correlationId);
    unshown?.delete(open);
    if (unshown?.size === 0) this.#unshown.delete(now.correlationId);
    if (failure) this.#shownErrors.add(Object(x.exception) as object);
    const change = differ(before, now) ? { before: viewOf(before) } : undefined;
    if (!open.shown) this.note(x, { ...now, ...failure, ...change });
    else if (failure ?? change) this.note(x, { ...now, ...failure, ...change, closes: true });
  }
}
