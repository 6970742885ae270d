import { Scope } from "../api/index.ts";
import { runAs } from "../loader/process-guard.ts";
import { bindNeeds, type Binding } from "../services/needs.ts";
import type { Bundle, Prepared, Slot } from "./bundle.ts";
import { bundleContext } from "./context.ts";
import { withDeadline } from "./deadline.ts";
import type { Runtime } from "./runtime.ts";

type Hook = (deadline: AbortSignal) => unknown;

/** One run of a bundle, from its start to its stop. */
export class Activation {
  phase: "Starting" | "Active" | "Stopping" = "Starting";
  readonly slot: Slot;
  readonly scope = new Scope();
  readonly aborter = new AbortController();
  readonly bindings: Binding[] = [];
  readonly hooks: Record<"pause" | "drain" | "resume", Hook[]> = { pause: [], drain: [], resume: [] };
  readonly conditions = new Map<string, { reason: string; kind: "outage" | "note" }>();
  /** Resolves once the start has ended, either way, and been dealt with. */
  settled: Promise<void> = Promise.resolve();

  constructor(
    readonly runtime: Runtime,
    readonly bundle: Bundle,
    readonly prepared: Prepared,
  ) {
    this.slot = bundle.slot;
  }

  /** Rejects if a part fails, the deadline passes, or it is aborted. */
  start(): Promise<void> {
    const { registry, settings } = this.runtime;
    const { signal } = this.aborter;
    const startParts = async (): Promise<void> => {
      const ctx = bundleContext(this.runtime, this.bundle, this);
      const bound = this.prepared.parts.map(({ needs }) => bindNeeds(registry, needs, this.scope, this.bindings));
      const { resources } = this.slot.load;
      for (const listen of resources?.postponed ?? []) listen();
      if (resources) resources.postponed = undefined;
      for (const [index, part] of this.prepared.parts.entries())
        if (!signal.aborted) await part.start(ctx, bound[index]!);
    };
    const aborted = new Promise<never>((_resolve, reject) =>
      signal.addEventListener("abort", () => reject(signal.reason)),
    );
    aborted.catch(() => undefined);
    return this.#asHook(() =>
      withDeadline(settings.startTimeout, `Starting ${this.slot.title}`, Promise.race([startParts(), aborted])),
    );
  }

  /** Runs one kind of hook, newest first, so that what was started last and calls the rest goes first. */
  async run(kind: "pause" | "drain" | "resume", deadline: AbortSignal = this.aborter.signal): Promise<void> {
    const hooks = kind === "resume" ? this.hooks.resume : [...this.hooks[kind]].reverse();
    for (const hook of hooks) {
      await this.#asHook(() => hook(deadline)).catch((error: unknown) =>
        this.slot.log.error(error, `Its ${kind} hook failed`),
      );
    }
  }

  /** Undoes all that it acquired. Returns whether its code had left timers or servers of its own. */
  async close(): Promise<boolean> {
    const { settings, leaks } = this.runtime;
    const ran = this.phase === "Stopping";
    this.aborter.abort();
    const limit = (label: string, step: unknown): unknown =>
      withDeadline(settings.startTimeout, `Releasing ${label}`, step);
    await this.#asHook(() => this.scope.close(limit)).catch((error: unknown) =>
      this.slot.log.error(error, "It did not stop cleanly"),
    );
    const { any = false, left = [] } = this.slot.load.resources?.clear() ?? {};
    if (left.length > 0) {
      const report = `${this.slot.title} left ${[...new Set(left)].join(" and ")} running`;
      this.slot.log.warn(`${report}, now ended. Release such things in ctx.onStop.`);
      if (ran && !leaks.includes(report)) leaks.push(report);
    }
    return any;
  }

  async #asHook(action: () => unknown): Promise<void> {
    this.bundle.hooks++;
    try {
      await runAs(this.slot.load, this.runtime.settings.traceErrors, action);
    } finally {
      this.bundle.hooks--;
    }
  }
}
