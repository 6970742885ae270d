import { duration, flag, Problem } from "caravanserai";
import { didYouMean, flowClock } from "caravanserai/internal";
import { routeInvalid } from "../spi/problems.ts";
import type { RouteSite } from "../compile/site.ts";
import type { RouteInlet } from "../compile/sources.ts";
import type { Entrance } from "../runtime/entrance.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { component } from "../spi/component.ts";
import { problemOf } from "../workers/bonds.ts";
import { workerOutage } from "../workers/caller.ts";
import { javaError } from "caravanserai/values";

const CALLS_PER_STACK = 100;
const MAX_CALL_DEPTH = 10_000;

const stacksUsed = new WeakMap<object, number>();

/** Routes that call each other deeply go on from an empty stack, and those that never stop get a plain error. */
async function enterOnNewStack(inlet: Entrance, x: RouteExchange, name: string): Promise<void> {
  const used = (stacksUsed.get(x.unit) ?? 0) + 1;
  if (used * CALLS_PER_STACK >= MAX_CALL_DEPTH)
    throw javaError("StackOverflowError", `Routes have called each other ${MAX_CALL_DEPTH} deep, last at ${name}.`);
  stacksUsed.set(x.unit, used);
  await Promise.resolve();
  await inlet.enter(x);
  stacksUsed.set(x.unit, stacksUsed.get(x.unit)! - 1);
}

function checkLater(site: RouteSite, name: string): void {
  const { checkedNames } = site.engine.direct;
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

/** ServiceMix's `nmr:` joins routes across bundles, as `direct-vm:` does, but has names of its own. */
function nameOf(scheme: string, path: string): string {
  return scheme === "nmr" ? `direct-vm:nmr:${path}` : `${scheme}:${path}`;
}

export const direct = component({
  schemes: ["direct", "direct-vm", "nmr"],
  station: ({ path }) => ({ kind: "call", name: path }),
  summary: "Calls another route and waits for it, in this bundle or another.",
  syntax: "direct:name",
  pathParameters: "name",
  keepsPattern: true,
  staysInside: true,
  sharedOut: () => true,
  options: {
    block: flag({ doc: "Waits for a consumer that is not there.", default: true }),
    timeout: duration({ doc: "How long to wait for it.", default: "30s" }),
    failIfNoConsumers: flag({ doc: "Fails when there is no consumer, instead of going on.", default: true }),
  },
  prepare({ scheme, path }, site, role) {
    if (path === "") throw routeInvalid(`${scheme}: needs a name.`);
    const inlet = site as RouteInlet;
    const name = nameOf(scheme, path);
    if (scheme === "direct") inlet.deployment.bonds[role === "consume" ? "serves" : "calls"].add(name);
    if (role !== "consume") return inlet.build.checking ? checkLater(inlet, name) : undefined;
    if (inlet.build.checking) inlet.engine.direct.checkedNames.add(name);
    if (inlet.deployment.claimed.has(`${inlet.contextId} ${name}`))
      throw routeInvalid(`Two routes consume ${name}.`, "Only one can; use multicast to reach several.");
    inlet.deployment.claimed.add(`${inlet.contextId} ${name}`);
    if (inlet.running) inlet.engine.direct.register(name, inlet);
  },
  consume: (_endpoint, inlet) => ({
    resume: () => (inlet as RouteInlet).engine.routeChanges.wake(),
    pause: () => undefined,
  }),
  produce({ scheme, path, options }, outer) {
    const site = outer as RouteSite;
    const name = nameOf(scheme, path);
    const { direct: endpoints, routeChanges, neighbours, caller } = site.engine;
    // A command or a test has no transaction, and no process of its own choosing.
    const crosses = scheme !== "direct" || site.frame.outsider === true;
    let target: Entrance | undefined;
    let seen = -1;
    const ready = (x: RouteExchange): Entrance | undefined => {
      if (seen !== endpoints.version) {
        target = endpoints.find(name, site.deployment.bundle.id, site.contextId);
        seen = endpoints.version;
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
      const isElsewhere = (): boolean => crosses && target === undefined && neighbours.consume(name);
      const over = (): boolean => {
        try {
          return ready(x) !== undefined || isElsewhere() || (!patient && target?.deployment.paused !== true);
        } catch {
          return true;
        }
      };
      const deadline = flowClock.monotonic() + options.timeout;
      let left = options.timeout;
      do {
        if (!over()) await routeChanges.until(over, left, x.signal);
        x.unit.throwIfAborted();
        const inlet = ready(x);
        if (inlet) return inlet.enter(x);
        if (!isElsewhere()) break;
        const answer = await caller.call(x, name);
        if (answer === "routed") return;
        if (answer === "closed" && !patient) break;
        left = deadline - flowClock.monotonic();
      } while (left > 0);
      const offers = target ? [] : neighbours.offersOf(name);
      if (crosses && offers.some(({ down }) => down)) throw workerOutage(name);
      if (!crosses && offers[0])
        throw problemOf({ name, caller: site.deployment.bundle.name, consumer: offers[0].bundle });
      if (options.failIfNoConsumers) throw endpoints.missing(name, target);
    };
    return (exchange) => {
      const x = exchange as RouteExchange;
      const inlet = ready(x);
      if (inlet === undefined) return waitFor(x);
      if (endpoints.depth >= CALLS_PER_STACK) return enterOnNewStack(inlet, x, name);
      endpoints.depth++;
      try {
        return inlet.enter(x);
      } finally {
        endpoints.depth--;
      }
    };
  },
});
