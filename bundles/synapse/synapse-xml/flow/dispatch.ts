// How a request on an inbound endpoint's port reaches the API or proxy that it is meant for.
import { once } from "node:events";
import type { Inlet } from "caravanserai/camel-core";
import { HttpRefusal, PathPattern, type HttpCall, type Mounted, type MountSpec } from "caravanserai/http-server";

/** In `binds-to`, the ports of etc/synapse.cfg, and the inbound endpoints whose filter lets a request through. */
export const DEFAULT_BINDING = "default";

type Handling = ReturnType<MountSpec["handle"]>;

/** What an HTTP inbound endpoint hands on. */
export interface Dispatching {
  readonly name: string;
  readonly transport: "http" | "https";
  /** The paths, with their queries, that go to what the default ports serve. */
  readonly filter: RegExp | undefined;
}

interface Service {
  readonly path: string;
  readonly bindings: readonly string[];
  readonly transports: readonly string[] | undefined;
  answer(call: HttpCall, binding: string): Handling;
}

const targets = new Set<Target>();
/** Wakes the requests whose target is paused. */
const waiting: (() => void)[] = [];

function announceChange(): void {
  for (const wake of waiting.splice(0)) wake();
}

function nextChange(): Promise<void> {
  return new Promise((resolve) => {
    waiting.push(resolve);
  });
}

/** One path of a route. It holds, refuses and drains requests as the route's mounts do. */
export class Target implements Pick<Mounted, "pause" | "refuse" | "resume" | "drain"> {
  readonly pattern: PathPattern;
  readonly #service: Service;
  readonly #inFlight = new Set<Promise<unknown>>();
  #state: "paused" | "refusing" | "open" = "paused";

  constructor(service: Service, inlet: Inlet) {
    this.#service = service;
    this.pattern = new PathPattern(service.path, true);
    targets.add(this);
    inlet.scope.own("a path for inbound endpoints", () => {
      // Until the change ends, requests wait for the revision that may take its place.
      this.pause();
      inlet.ctx.afterChange(() => {
        targets.delete(this);
        announceChange();
      });
    });
  }

  get isPaused(): boolean {
    return this.#state === "paused";
  }

  pause(): void {
    this.#state = "paused";
  }

  refuse(): void {
    this.#state = "refusing";
    announceChange();
  }

  resume(): void {
    this.#state = "open";
    announceChange();
  }

  async drain(deadline: AbortSignal): Promise<void> {
    if (!deadline.aborted) await Promise.race([Promise.allSettled(this.#inFlight), once(deadline, "abort")]);
  }

  takes(path: string, binding: string, transport: string): boolean {
    const { bindings, transports } = this.#service;
    if (!bindings.includes(binding) || transports?.includes(transport) === false) return false;
    try {
      return this.pattern.match(path) !== undefined;
    } catch {
      throw new HttpRefusal(400, "The path has a broken percent escape.");
    }
  }

  serve(call: HttpCall, binding: string): Handling {
    if (this.#state === "refusing") throw new HttpRefusal(503, "Service Unavailable");
    const handling = this.#service.answer({ ...call, ...this.pattern.match(call.path)! }, binding);
    if (!handling) return undefined;
    this.#inFlight.add(handling);
    return handling.finally(() => this.#inFlight.delete(handling));
  }
}

/** The longest path wins, and of two revisions the one that runs. */
function targetFor(path: string, binding: string, transport: string): Target | undefined {
  return [...targets]
    .filter((target) => target.takes(path, binding, transport))
    .sort((a, b) => PathPattern.compare(a.pattern, b.pattern) || Number(a.isPaused) - Number(b.isPaused))[0];
}

/** A path is matched without regard to doubled slashes and escaped letters, so those must not lead past the filter. */
function passesFilter({ path, query }: HttpCall, filter: RegExp): boolean {
  const plain = path.replaceAll(/\/+/g, "/").replaceAll(/%[2-7][\da-f]/gi, (escape) => {
    const character = decodeURIComponent(escape);
    return /[\w.~-]/.test(character) ? character : escape;
  });
  return [path, plain].every((spelling) => filter.test(query === "" ? spelling : `${spelling}?${query}`));
}

/** An API that is bound to the endpoint goes first, whatever the filter says. `otherwise` gets what nothing takes. */
export function dispatch(call: HttpCall, inbound: Dispatching, otherwise: MountSpec["handle"]): Handling {
  const { name, transport, filter } = inbound;
  const passes = filter !== undefined && passesFilter(call, filter);
  for (const binding of passes ? [name, DEFAULT_BINDING] : [name]) {
    const target = targetFor(call.path, binding, transport);
    if (target?.isPaused) return nextChange().then(() => dispatch(call, inbound, otherwise));
    if (target) return target.serve(call, binding);
  }
  return otherwise(call);
}
