import { duration, flag, Problem } from "caravanserai";
import { didYouMean } from "caravanserai/internal";
import { routeInvalid } from "../spi/problems.ts";
import type { RouteSite } from "../compile/site.ts";
import type { RouteInlet } from "../compile/sources.ts";
import { routeChanges } from "../runtime/deployment.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { component } from "../spi/component.ts";
import { javaError } from "caravanserai/values";

const CALLS_PER_STACK = 100;
const MAX_CALL_DEPTH = 10_000;

const inlets = new Map<string, RouteInlet[]>();
let changes = 0;
let depth = 0;
const stacksUsed = new WeakMap<object, number>();

function register(name: string, inlet: RouteInlet): void {
  const change = (list: RouteInlet[]): void => {
    changes++;
    if (list.length > 0) inlets.set(name, list);
    else inlets.delete(name);
  };
  change([...(inlets.get(name) ?? []), inlet]);
  inlet.scope.own(name, () => change(inlets.get(name)!.filter((other) => other !== inlet)));
}

/** The caller's own context comes first, then its bundle, then the one other bundle that has the name. */
function find(name: string, caller: RouteSite): RouteInlet | undefined {
  const all = inlets.get(name) ?? [];
  const own = all.filter(({ deployment }) => deployment.bundle.id === caller.deployment.bundle.id);
  if (own.length > 0 || all.length < 2)
    return own.find(({ contextId }) => contextId === caller.contextId) ?? own[0] ?? all[0];
  throw javaError(
    "DirectConsumerNotAvailableException",
    `${name} is consumed in several bundles: ${all.map(({ deployment }) => deployment.bundle.name).join(", ")}.`,
  );
}

function missing(name: string, inlet: RouteInlet | undefined): Error {
  const why = inlet
    ? `Its route ${inlet.routeId} is ${inlet.route.state.toLowerCase()}.`
    : (didYouMean(name, inlets.keys()) ?? "");
  return javaError("DirectConsumerNotAvailableException", `No consumers available on endpoint ${name}. ${why}`.trim());
}

/** Routes that call each other deeply go on from an empty stack, and those that never stop get a plain error. */
async function enterOnNewStack(inlet: RouteInlet, x: RouteExchange, name: string): Promise<void> {
  const used = (stacksUsed.get(x.unit) ?? 0) + 1;
  if (used * CALLS_PER_STACK >= MAX_CALL_DEPTH)
    throw javaError("StackOverflowError", `Routes have called each other ${MAX_CALL_DEPTH} deep, last at ${name}.`);
  stacksUsed.set(x.unit, used);
  await Promise.resolve();
  await inlet.enter(x);
  stacksUsed.set(x.unit, stacksUsed.get(x.unit)! - 1);
}

/** What the files under `serai check` consume. */
const checkedNames = new Set<string>();

function checkLater(site: RouteSite, name: string): void {
  site.build.crossChecks.push(() =>
    checkedNames.has(name)
      ? undefined
      : new Problem("REFERENCE_MISSING", {
          severity: "warning",
          at: site.at,
          message: `No route in these files consumes ${name}.`,
          hint: didYouMean(name, checkedNames),
        }),
  );
}

export const direct = component({
  schemes: ["direct", "direct-vm"],
  summary: "Calls another route and waits for it, in this bundle or another.",
  syntax: "direct:name",
  options: {
    block: flag({ doc: "Waits for a consumer that is not there.", default: true }),
    timeout: duration({ doc: "How long to wait for it.", default: "30s" }),
    failIfNoConsumers: flag({ doc: "Fails when there is no consumer, instead of going on.", default: true }),
  },
  prepare({ scheme, path }, site, role) {
    if (path === "") throw routeInvalid(`${scheme}: needs a name.`);
    const inlet = site as RouteInlet;
    const name = `${scheme}:${path}`;
    if (role !== "consume") return inlet.build.checking ? checkLater(inlet, name) : undefined;
    if (inlet.build.checking) checkedNames.add(name);
    if (inlet.deployment.claimed.has(`${inlet.contextId} ${name}`))
      throw routeInvalid(`Two routes consume ${name}.`, "Only one can; use multicast to reach several.");
    inlet.deployment.claimed.add(`${inlet.contextId} ${name}`);
    if (inlet.running) register(name, inlet);
  },
  consume: () => ({ resume: () => routeChanges.wake(), pause: () => undefined }),
  produce({ scheme, path, options }, outer) {
    const site = outer as RouteSite;
    const name = `${scheme}:${path}`;
    let target: RouteInlet | undefined;
    let seen = -1;
    const ready = (x: RouteExchange): RouteInlet | undefined => {
      if (seen !== changes) {
        target = find(name, site);
        seen = changes;
      }
      return target !== undefined && target.route.state === "Started" && target.deployment.admits(x)
        ? target
        : undefined;
    };
    const waitFor = async (x: RouteExchange): Promise<void> => {
      // A redeploy is always waited out. Only a route waits beyond that, for a consumer that may yet be deployed.
      let patient = true;
      if (!options.block || site.frame.outsider) {
        site.ctx.afterChange(() => {
          patient = false;
          routeChanges.wake();
        });
      }
      const over = (): boolean => {
        try {
          return ready(x) !== undefined || (!patient && target?.deployment.paused !== true);
        } catch {
          return true;
        }
      };
      await routeChanges.until(over, options.timeout, site.deployment.signal);
      const inlet = ready(x);
      if (inlet) await inlet.enter(x);
      else if (options.failIfNoConsumers) throw missing(name, target);
    };
    return (exchange) => {
      const x = exchange as RouteExchange;
      const inlet = ready(x);
      if (inlet === undefined) return waitFor(x);
      if (depth >= CALLS_PER_STACK) return enterOnNewStack(inlet, x, name);
      depth++;
      try {
        return inlet.enter(x);
      } finally {
        depth--;
      }
    };
  },
});
