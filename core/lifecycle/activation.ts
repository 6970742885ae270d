import { Scope, type BundleContext, type ServiceReference } from "../api/index.ts";
import { runAs } from "../loader/process-guard.ts";
import { bindNeeds, type Binding } from "../services/needs.ts";
import type { Registry } from "../services/registry.ts";
import type { Settings } from "../settings.ts";
import { withDeadline } from "./deadline.ts";
import type { Installation, Prepared } from "./installation.ts";

type HookKind = "pause" | "drain" | "resume";
type Hook = (deadline: AbortSignal) => unknown;

interface Environment {
  readonly registry: Registry;
  readonly settings: Settings;
}

/** One run of a bundle, from its start to its stop. */
export class Activation {
  readonly scope = new Scope();
  readonly aborter = new AbortController();
  readonly bindings: Binding[] = [];
  readonly hooks: Record<HookKind, Hook[]> = { pause: [], drain: [], resume: [] };
  /** Each says what a drain hook still waits for. */
  readonly drainReporters: (() => string | undefined)[] = [];
  readonly conditions = new Map<string, { reason: string; kind: "outage" | "note" }>();
  /** It has thrown an error that it did not catch, and is to be stopped. */
  crashed = false;
  paused = false;
  readonly #environment: Environment;
  /** Set while the change that started it may yet go back. */
  #awaitingCommit: (() => unknown)[] | undefined;
  #hooksRunning = 0;

  constructor(
    environment: Environment,
    readonly installation: Installation,
    readonly prepared: Prepared,
    provisional: boolean,
  ) {
    this.#environment = environment;
    this.#awaitingCommit = provisional ? [] : undefined;
  }

  get inHook(): boolean {
    return this.#hooksRunning > 0;
  }

  /** The change that started it may yet go back. */
  get provisional(): boolean {
    return this.#awaitingCommit !== undefined;
  }

  /** The services that it cannot run without. */
  get usedServices(): ServiceReference[] {
    return [...this.bindings.flatMap(({ reference }) => reference ?? []), ...this.prepared.makers];
  }

  /** Rejects if a part fails, the deadline passes, or it is aborted. */
  start(ctx: BundleContext): Promise<void> {
    const { registry, settings } = this.#environment;
    const { signal } = this.aborter;
    const startParts = async (): Promise<void> => {
      const bound = this.prepared.parts.map(({ needs }) => bindNeeds(registry, needs, this.scope, this.bindings));
      const { resources } = this.installation.load;
      for (const listen of resources?.postponed ?? []) listen();
      if (resources) resources.postponed = undefined;
      for (const [index, part] of this.prepared.parts.entries()) {
        if (!signal.aborted) await part.start(ctx, bound[index]!);
      }
    };
    const aborted = new Promise<never>((_resolve, reject) =>
      signal.addEventListener("abort", () => reject(signal.reason)),
    );
    aborted.catch(() => undefined);
    const activity = `Starting ${this.installation.title}`;
    return this.#asHook(() => withDeadline(settings.startTimeout, activity, Promise.race([startParts(), aborted])));
  }

  async onCommit(action: () => unknown): Promise<void> {
    if (this.#awaitingCommit) this.#awaitingCommit.push(action);
    else await action();
  }

  /** The change that started it stands. */
  async commit(): Promise<void> {
    const actions = this.#awaitingCommit ?? [];
    this.#awaitingCommit = undefined;
    const { startTimeout } = this.#environment.settings;
    for (const action of actions) {
      await this.#logged("Its commit hook failed", () => withDeadline(startTimeout, "A commit hook", action()));
    }
  }

  /** Pausing and draining go newest first, since what was started last calls the rest. */
  async run(kind: HookKind, deadline: AbortSignal = this.aborter.signal): Promise<void> {
    const hooks = kind === "resume" ? [...this.hooks.resume] : this.hooks[kind].toReversed();
    this.paused = kind !== "resume";
    for (const hook of hooks) await this.#logged(`Its ${kind} hook failed`, () => hook(deadline));
  }

  /** Undoes all that it acquired through its scope. */
  async close(): Promise<void> {
    const { startTimeout } = this.#environment.settings;
    this.aborter.abort();
    const limit = (label: string, step: unknown): unknown => withDeadline(startTimeout, `Releasing ${label}`, step);
    await this.#logged("It did not stop cleanly", () => this.scope.close(limit));
  }

  #logged(failure: string, action: () => unknown): Promise<void> {
    return this.#asHook(action).catch((error: unknown) => this.installation.log.error(error, failure));
  }

  async #asHook(action: () => unknown): Promise<void> {
    this.#hooksRunning++;
    try {
      await runAs(this.installation.load, this.#environment.settings.traceErrors, action);
    } finally {
      this.#hooksRunning--;
    }
  }
}
