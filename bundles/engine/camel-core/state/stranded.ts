// Stored state that no step owns, because a route or a step was renamed, changed or removed.
import { createHash } from "node:crypto";
import { Problem, type BundleContext } from "caravanserai";
import type { ParkedItem, ParkedSource } from "caravanserai/delivery";
import { clock, runsSingletons } from "caravanserai/internal";
import type { Deployment } from "../runtime/deployment.ts";
import { STATE_KINDS, type RouteStore, type StateKind } from "./store.ts";

const WORDS: Readonly<Record<StateKind, { readonly content: string; readonly owner: string }>> = {
  aggregate: { content: "Stored messages", owner: "an aggregate" },
  idempotent: { content: "Stored keys", owner: "an idempotentConsumer" },
  "hand-over": { content: "Stored messages", owner: "a seda: consumer, a wireTap, a resequence or a saga" },
};
const REMEDY = "Give the route and the step those ids to use them again, or drop them with parked:discard.";

interface Stranded {
  readonly ctx: BundleContext;
  readonly kind: StateKind;
  readonly name: string;
  readonly since: number;
}

interface StateKeepers {
  /** Drops what is kept in memory about stored state, and must go with it. */
  forget(kind: StateKind, name: string): void;
  /** Gives state that has lost its step to another, where that is no guess. */
  passOn(kind: StateKind, name: string): void;
}

export class StrandedState implements ParkedSource {
  readonly kind = "state";
  readonly ofThisProcess = true;
  readonly #store: RouteStore;
  readonly #deployments: ReadonlySet<Deployment>;
  readonly #keepers: StateKeepers;
  readonly #byId = new Map<string, Stranded>();

  constructor(store: RouteStore, deployments: ReadonlySet<Deployment>, keepers: StateKeepers) {
    this.#store = store;
    this.#deployments = deployments;
    this.#keepers = keepers;
  }

  /** Looks at a bundle that has started, and says in its diagnosis what it has left behind. */
  inspect(ctx: BundleContext): void {
    if (ctx.scope.closed || !runsSingletons) return;
    const own = [...this.#deployments].filter(({ bundle }) => bundle.id === ctx.bundle.id);
    for (const kind of STATE_KINDS) {
      for (const name of this.#store.names(kind).keys()) {
        if (!name.startsWith(`${ctx.bundle.name}/`)) continue;
        if (own.some(({ claimed }) => claimed.has(`${kind} ${name}`))) continue;
        this.#keepers.passOn(kind, name);
        if (this.#store.stateOf(kind, name).size === 0) continue;
        const id = createHash("sha256").update(`${kind} ${name}`).digest("hex").slice(0, 12);
        this.#byId.set(id, { ctx, kind, name, since: clock.now() });
        ctx.onStop(() => this.#byId.delete(id));
      }
    }
    const reason = this.#show(ctx);
    if (reason) ctx.log.warn("%s", reason);
  }

  list(): ParkedItem[] {
    return Array.from(this.#byId, ([id, stranded]) => ({
      id,
      name: stranded.name,
      origin: stranded.ctx.bundle.name,
      cause: this.#describe(stranded),
      parkedAt: stranded.since,
    }));
  }

  replay(): never {
    throw new Problem("PARKED_UNKNOWN", { message: "State that has no step cannot be replayed.", hint: REMEDY });
  }

  discard(ids: readonly string[]): Promise<void> {
    for (const id of ids) {
      const stranded = this.#byId.get(id);
      if (!stranded) continue;
      this.#store.stateOf(stranded.kind, stranded.name).clear();
      this.#keepers.forget(stranded.kind, stranded.name);
      this.#byId.delete(id);
      this.#show(stranded.ctx);
    }
    return this.#store.flushed();
  }

  #describe({ ctx, kind, name }: Stranded): string {
    const { content, owner } = WORDS[kind];
    const count = this.#store.stateOf(kind, name).size;
    return `${content} wait for ${owner} that this revision lacks: ${count} of ${name.slice(ctx.bundle.name.length + 1)}.`;
  }

  #show(ctx: BundleContext): string | undefined {
    const own = [...this.#byId.values()].filter((stranded) => stranded.ctx === ctx);
    const reason = own.length > 0 ? [...own.map((stranded) => this.#describe(stranded)), REMEDY].join(" ") : undefined;
    ctx.setCondition("stored state", reason, "note");
    return reason;
  }
}
