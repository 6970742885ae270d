import { isProblem, isUnmet, Problem, Unmet } from "caravanserai";
import { escapeFilter, formatPlace, messageOf, Mutex } from "caravanserai/internal";
import type {
  BundleContext,
  Need,
  Place,
  PrepareContext,
  ProblemDetails,
  ServiceKey,
  ServiceReference,
} from "caravanserai";
import { Engine, EngineService } from "../engine.ts";
import { detailsOf } from "../needed-services.ts";
import { Deployment } from "../runtime/deployment.ts";
import type { Beans, Environment } from "../spi/front-end.ts";
import type { SharedState } from "../spi/shared-inputs.ts";
import { OwnServices } from "./own-services.ts";

/** Gives whatever was thrown a place, and a code if it has none. */
export function placed(error: unknown, at: Place | undefined, code = "ROUTE_INVALID"): Problem {
  if (!isProblem(error)) return new Problem(code, { at, message: messageOf(error), cause: error });
  if (error.at) return error;
  const { message, hint, chain, severity, cause } = error;
  return new (isUnmet(error) ? Unmet : Problem)(error.code, { at, message, hint, chain, severity, cause });
}

function extensionFilter(kind: string, name: string): string {
  return `(${kind === "scheme" ? "scheme" : "name"}=${escapeFilter(name)})`;
}

// Apart from the build, which the search must not keep alive.
function extensionSearch(
  services: PrepareContext["services"],
  key: ServiceKey<unknown>,
  filter: string,
): () => ServiceReference[] {
  return () => services.references(key, filter);
}

export interface Running {
  readonly ctx: BundleContext;
  readonly services: Readonly<Record<string, unknown>>;
  readonly beans: Beans | undefined;
}

/** One pass over a bundle's contexts: at `prepare` to find their problems and needs, at `start` to make what runs. */
export class Build {
  readonly ctx: PrepareContext | BundleContext;
  readonly environment: Environment;
  /** The engine's own extensions, by capability. */
  readonly builtIns: ReadonlyMap<string, unknown>;
  readonly running: Running | undefined;
  /** Only at `prepare`. */
  readonly own: OwnServices | undefined;
  readonly engine: Engine;
  readonly deployment: Deployment;
  readonly needs: Record<string, Need> = {};
  /** Where a placeholder could not be filled: what else is wrong there follows from that. */
  readonly unfilled = new Set<Place | undefined>();
  /** Run under `serai check` once every file is prepared. */
  readonly crossChecks: (() => Problem | undefined)[] = [];
  /** Set once a step has asked where state is kept by default. */
  sharedState: { readonly found: SharedState | undefined } | undefined;
  readonly #objects: unknown[] = [];
  readonly #keyCounts = new Map<string, number>();
  readonly #provided = new Map<string, Promise<boolean>>();
  readonly #providing = new Mutex();
  readonly #reported = new Set<string>();
  /** The messages of the problems that the bundle's own `start` may yet solve. */
  readonly #leftToStart = new Set<string>();
  readonly #pending: Promise<unknown>[] = [];

  constructor(phase: PrepareContext | Running, environment: Environment, builtIns: ReadonlyMap<string, unknown>) {
    this.builtIns = builtIns;
    this.running = "report" in phase ? undefined : phase;
    this.ctx = "report" in phase ? phase : phase.ctx;
    this.own = "report" in phase ? new OwnServices(phase) : undefined;
    this.environment = environment;
    // At boot a bundle may be checked before the engine has started. What the check compiles never runs.
    this.engine = this.ctx.services.get(EngineService) ?? new Engine();
    this.deployment = new Deployment(this.engine, this.ctx.bundle);
  }

  get checking(): boolean {
    return "checking" in this.ctx && this.ctx.checking;
  }

  /** At `prepare` a problem is recorded and the check goes on. At `start` an error ends it. */
  report(error: unknown, at: Place | undefined): void {
    const problem = placed(error, at);
    if (!("report" in this.ctx)) {
      if (problem.severity === "error") throw problem;
      return;
    }
    const identity = `${problem.at && formatPlace(problem.at)} ${problem.message}`;
    if (this.#reported.has(identity) || this.unfilled.has(at) || this.unfilled.has(problem.at)) return;
    this.#reported.add(identity);
    if (this.#leftToStart.has(problem.message)) this.own?.warnUnderCheck(problem);
    else this.ctx.report(problem);
  }

  /** Runs one piece of the compilation, so that its failure does not hide those of the others. */
  async guard<T>(at: Place | undefined, compile: () => T | Promise<T>): Promise<T | undefined> {
    try {
      const result = await compile();
      if (this.#pending.length > 0) await Promise.all(this.#pending.splice(0));
      return result;
    } catch (error) {
      this.#pending.length = 0;
      this.report(error, at);
      return undefined;
    }
  }

  /** For synchronous compilers: the getter works once the enclosing `guard` has ended. */
  later<T>(promise: Promise<T>): () => T {
    let value: T;
    const settled = promise.then((result) => {
      value = result;
    });
    settled.catch(() => undefined);
    this.#pending.push(settled);
    return () => value;
  }

  /** One at a time: two features that are staged at once would both bring a bundle that they share. */
  async provide(capability: string): Promise<boolean> {
    const { ctx } = this;
    if (!("provide" in ctx)) return true;
    if (!this.#provided.has(capability))
      this.#provided.set(
        capability,
        this.#providing.run(async () => (await ctx.provide([capability])).length === 0),
      );
    return this.#provided.get(capability)!;
  }

  need<T>(need: Need<T>): () => T {
    const { service, filter, optional, many } = detailsOf(need);
    const key = [
      "route",
      typeof service === "string" ? service : service.name,
      filter,
      optional && "optional",
      many && "many",
    ]
      .filter(Boolean)
      .join(" ");
    if (!this.running) this.needs[key] = need;
    return () => (this.running?.services[key] ?? this.ctx.services.get(service, filter)) as T;
  }

  /**
   * A component, language, data format or step kind. If it is another bundle's, its feature is installed if need be.
   */
  async extension<T>(key: ServiceKey<T>, kind: string, name: string): Promise<T | undefined> {
    const builtIn = this.builtIns.get(`${kind}:${name}`);
    if (builtIn) return builtIn as T;
    const filter = extensionFilter(kind, name);
    await this.provide(`${kind}:${name}`);
    const [offered] = this.usable(this.ctx.services.references(key, filter));
    if (!offered) return undefined;
    const needed = this.need({ service: key, filter });
    return this.running ? needed() : offered.service;
  }

  /**
   * The problem of an extension that nobody offers. It is no obstacle at `prepare` if the bundle may register that
   * itself.
   */
  missingExtension(key: ServiceKey<unknown>, kind: string, name: string, details: ProblemDetails): Unmet {
    const search = extensionSearch(this.ctx.services, key, extensionFilter(kind, name));
    if (this.own?.expect(`${kind}:${name}`, search)) this.#leftToStart.add(details.message);
    return new Unmet("COMPONENT_UNKNOWN", details);
  }

  /** The services that will be there when the routes start. */
  usable<T>(references: ServiceReference<T>[]): ServiceReference<T>[] {
    return this.own?.ofOthers(references) ?? references;
  }

  registeredItself(key: ServiceKey<unknown>, service: unknown): boolean {
    const { services, bundle } = this.ctx;
    return services.references(key).some((found) => found.service === service && found.bundleId === bundle.id);
  }

  /** The names that extensions of a kind are offered under, for "did you mean". */
  offered(key: ServiceKey<unknown>, kind: string): string[] {
    const builtIn = [...this.builtIns.keys()].filter((capability) => capability.startsWith(`${kind}:`));
    const services = this.ctx.services.references(key);
    return [
      ...builtIn.map((capability) => capability.slice(kind.length + 1)),
      ...services.map(({ properties }) => String(properties.scheme ?? properties.name)),
    ];
  }

  /** Two routes on one topic, both without an id, must not share their stored state. */
  uniqueKey(key: string): string {
    const count = (this.#keyCounts.get(key) ?? 0) + 1;
    this.#keyCounts.set(key, count);
    return count === 1 ? key : `${key} #${count}`;
  }

  /** Lets an object from TypeScript stand where the name of a bean would. */
  nameObject(object: unknown): string {
    return `#object:${this.#objects.push(object) - 1}`;
  }

  namedObject(reference: string): unknown {
    return reference.startsWith("#object:") ? this.#objects[Number(reference.slice("#object:".length))] : undefined;
  }
}
