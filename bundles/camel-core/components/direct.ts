import { didYouMean, duration, flag } from "caravanserai";
import { routeInvalid } from "../compile/build.ts";
import type { RouteSite } from "../compile/site.ts";
import type { RouteInlet } from "../compile/sources.ts";
import { routeChanges } from "../runtime/deployment.ts";
import type { Message } from "../runtime/message.ts";
import { component } from "../spi/component.ts";
import { javaError } from "../values/exceptions.ts";

const MAX_CALL_DEPTH = 200;

const inlets = new Map<string, RouteInlet[]>();
let changes = 0;
let depth = 0;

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
  const own = all.filter(({ deployment }) => deployment === caller.deployment);
  if (own.length > 0 || all.length < 2) return own.find(({ contextId }) => contextId === caller.contextId) ?? own[0] ?? all[0];
  throw javaError("DirectConsumerNotAvailableException", `${name} is consumed in several bundles: ${all.map(({ deployment }) => deployment.bundle.name).join(", ")}.`);
}

function missing(name: string, inlet: RouteInlet | undefined): Error {
  const why = inlet ? `Its route ${inlet.routeId} is ${inlet.route.state.toLowerCase()}.` : (didYouMean(name, inlets.keys()) ?? "");
  return javaError("DirectConsumerNotAvailableException", `No consumers available on endpoint ${name}. ${why}`.trim());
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
    if (role !== "consume") return;
    const [inlet, name] = [site as RouteInlet, `${scheme}:${path}`];
    if (inlet.deployment.claimed.has(`${inlet.contextId} ${name}`)) throw routeInvalid(`Two routes consume ${name}.`, "Only one can; use multicast to reach several.");
    inlet.deployment.claimed.add(`${inlet.contextId} ${name}`);
    if (inlet.running) register(name, inlet);
  },
  consume: () => ({ resume: () => routeChanges.wake(), pause: () => undefined }),
  produce({ scheme, path, options }, outer) {
    const [site, name] = [outer as RouteSite, `${scheme}:${path}`];
    let target: RouteInlet | undefined;
    let seen = -1;
    const ready = (x: Message): RouteInlet | undefined => {
      if (seen !== changes) [target, seen] = [find(name, site), changes];
      return target !== undefined && target.route.state === "Started" && target.deployment.admits(x) ? target : undefined;
    };
    const waitFor = async (x: Message): Promise<void> => {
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
      const x = exchange as Message;
      const inlet = ready(x);
      if (inlet === undefined) return waitFor(x);
      // Routes that call each other without end must not overflow the stack inside the engine.
      if (depth >= MAX_CALL_DEPTH) throw javaError("StackOverflowError", `Routes have called each other ${MAX_CALL_DEPTH} deep, last at ${name}.`);
      depth++;
      try {
        return inlet.enter(x);
      } finally {
        depth--;
      }
    };
  },
});
